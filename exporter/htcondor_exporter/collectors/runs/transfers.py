"""File transfers, from the results of plug-ins and from the statistics in a job's ad."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from htcondor_exporter.collectors.runs.ended_run import EndedRun, output_started
from htcondor_exporter.formats.attributes import Attributes, Projection, nested_ads
from htcondor_exporter.formats.text import redact
from htcondor_exporter.model.metrics import UNKNOWN

CEDAR = "cedar"
"""HTCondor's own protocol, between the access point and the execute point."""

RESULT_LISTS = {
    "INPUT": ("input", "InputPluginResultList"),
    "COMMON": ("input", "CommonPluginResultList"),
    "OUTPUT": ("output", "OutputPluginResultList"),
    "CHECKPOINT": ("output", "CheckpointPluginResultList"),
}
"""For each type of record about plug-ins, the direction and the attribute with the results."""
PLUGIN_ATTRIBUTES = Projection("User", *(attribute for _, attribute in RESULT_LISTS.values()))

_STATISTICS = (
    ("input", "TransferInputStats", "transfer_input_error"),
    ("output", "TransferOutputStats", "transfer_output_error"),
)
_OF_THE_LAST_RUN = re.compile(r" (\w{1,16}?)(FilesCount|SizeBytes)LastRun = (\d{1,18})\b")
_PROTOCOL = re.compile(r"[a-z][a-z0-9+.-]{0,15}")
_FAILED_PROTOCOL = re.compile(r" using protocol (\S{1,16})\. ")
_FAILED_URL = re.compile(r"\( URL file = (\S+)")
# Without a host, as in osdf:///project/file, the first folder says who serves it.
_ENDPOINT = re.compile(
    rf"({_PROTOCOL.pattern}://)(?:[^/]*@)?((?:[\w.-]{{1,100}}|\[[\da-f:]+\])(?::\d{{1,5}})?|/[\w.-]{{1,100}})(?:[/?#]|$)",
    re.ASCII,
)
_MISTAKES_IN_THE_JOB = ("Specification", "Parameter")


class Transfer(NamedTuple):
    user: str
    direction: str
    protocol: str
    succeeded: bool
    files: float
    size: float
    endpoint: str = ""
    """The start of the URL, without a password. Empty for CEDAR, and where the record has no URL."""
    error: str = ""
    """The plug-in's own words, which may hold a secret."""
    is_users_mistake: bool = False
    """Such as a file that does not exist, which says nothing against the endpoint."""


def plugin_transfers(user: str, direction: str, results: str) -> Iterator[Transfer]:
    for result in nested_ads(results):
        if "transfersuccess" not in result:
            continue
        url, succeeded = result.text("transferurl"), result.flag("transfersuccess")
        kinds = [each.text("errortype") for each in nested_ads(result.get("transfererrordata", ""))]
        yield Transfer(
            user,
            direction,
            _protocol(result.text("transferprotocol") or url.partition("://")[0]),
            succeeded,
            1,
            result.amount("transfertotalbytes") or 0,
            _endpoint(url),
            "" if succeeded else result.text("transfererror"),
            bool(kinds) and kinds[-1] in _MISTAKES_IN_THE_JOB,
        )


def run_transfers(ad: Attributes, run: EndedRun, *, with_plugins: bool) -> Iterator[Transfer]:
    """The statistics count a failed file like any other, so a direction that failed is one failure."""
    began = {"input": ad.amount("JobCurrentStartTransferInputDate") or 0, "output": output_started(ad, run)}
    for direction, statistics, failure in _STATISTICS:
        if run.cause == failure:
            if (failed := _failure(ad, run.user, direction)).protocol == CEDAR or with_plugins:
                yield failed
            continue
        found = _OF_THE_LAST_RUN.findall(ad.get(statistics, ""))
        # A run that transfers nothing keeps the statistics of the run before.
        if not found or began[direction] < (ad.amount("JobCurrentStartDate") or 0):
            continue
        sizes = {protocol: int(value) for protocol, what, value in found if what == "SizeBytes"}
        for protocol, what, files in found:
            if what == "FilesCount" and (with_plugins or protocol.lower() == CEDAR):
                yield Transfer(
                    run.user, direction, _protocol(protocol), True, int(files), sizes.get(protocol, 0)
                )


def _failure(ad: Attributes, user: str, direction: str) -> Transfer:
    reason = ad.text("VacateReason")
    protocol, url = _FAILED_PROTOCOL.search(reason), _FAILED_URL.search(reason)
    name = _protocol(protocol[1]) if protocol else CEDAR
    return Transfer(user, direction, name, False, 1, 0, _endpoint(url[1]) if protocol and url else "", reason)


def _protocol(name: str) -> str:
    return name.lower() if _PROTOCOL.fullmatch(name.lower()) else UNKNOWN


def _endpoint(url: str) -> str:
    found = _ENDPOINT.match((redact(url) if "@" in url else url).lower())
    return found[1] + found[2] if found else ""
