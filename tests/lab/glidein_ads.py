"""Keeps COUNT glideins in a collector, and replaces all of them each minute, until it is killed."""

import itertools
import sys
import time

import classad2
import htcondor2

from lab.slot_ads import templates

_BATCHES_A_MINUTE = 20


def _ads(template, numbers):
    """A master and a partitionable slot for each, as a glidein factory names them."""
    masters, slots = [], []
    for number in numbers:
        machine = f"wn{number}.glidein.test"
        name = f"glidein_{number}@{machine}"
        shared = {"Machine": machine, "GLIDEIN_Site": "Elsewhere", "IS_GLIDEIN": True}
        shared["DaemonStartTime"] = int(time.time())
        slots.append(slot := classad2.ClassAd(template))
        slot.update(shared | {"Name": f"slot1@{name}"})
        address = slot["MyAddress"]
        masters.append(
            classad2.ClassAd(shared | {"MyType": "DaemonMaster", "Name": name, "MyAddress": address})
        )
    return {"MASTER": masters, "STARTD": slots}


def _withdrawal(ad):
    naming = {"MyType": "Query", "TargetType": ad["MyType"], "Name": ad["Name"], "MyAddress": ad["MyAddress"]}
    return classad2.ClassAd(naming)


def churn(count):
    collector, alive, size = htcondor2.Collector(), [], count // _BATCHES_A_MINUTE
    (template, _), began = templates(collector), time.monotonic()
    for batch in itertools.count():
        alive.append(_ads(template, range(batch * size, (batch + 1) * size)))
        for kind, ads in alive[-1].items():
            collector.advertise(ads, f"UPDATE_{kind}_AD")
        if len(alive) > _BATCHES_A_MINUTE:
            for kind, ads in alive.pop(0).items():
                collector.advertise(list(map(_withdrawal, ads)), f"INVALIDATE_{kind}_ADS")
        time.sleep(max(0, began + (batch + 1) * 60 / _BATCHES_A_MINUTE - time.monotonic()))


if __name__ == "__main__":
    churn(int(sys.argv[1]))
