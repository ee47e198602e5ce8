"""Reaches a schedd by its address alone. Only a worker imports it."""

from typing import Any

import classad2
import htcondor2


def schedd_at(address: str) -> Any:
    return htcondor2.Schedd(classad2.ClassAd({"MyAddress": address, "CondorVersion": htcondor2.version()}))
