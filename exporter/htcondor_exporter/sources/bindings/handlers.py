"""Answers the requests with `htcondor2`. Only a worker imports it."""

import ctypes
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import singledispatch
from typing import Any

import classad2
import htcondor2
import msgspec

from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.formats.tabulate import references, tabulate
from htcondor_exporter.sources import knobs
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings import requests
from htcondor_exporter.sources.bindings.failures import explained
from htcondor_exporter.sources.bindings.parts import PartedFetcher
from htcondor_exporter.sources.bindings.schedds import schedd_at
from htcondor_exporter.sources.fixes import NAME_HTCONDOR, unreadable
from htcondor_exporter.sources.idle import handlers as idle_handlers
from htcondor_exporter.sources.layout import Layout, LocalDaemon
from htcondor_exporter.sources.needs import KNOBS, OWN_AD_MARK

_AD_TYPES = {
    "accounting": htcondor2.AdType.Accounting,
    "any": htcondor2.AdType.Any,
    "collector": htcondor2.AdType.Collector,
    "daemonmaster": htcondor2.AdType.Master,
    "machine": htcondor2.AdType.Startd,
    "negotiator": htcondor2.AdType.Negotiator,
    "scheduler": htcondor2.AdType.Schedd,
    "submitter": htcondor2.AdType.Submitter,
}
# A startd's daemon ad cannot be asked for directly before 24, but its first slot carries the same statistics.
_OWN_AD = {
    "collector": (htcondor2.AdType.Collector, "true"),
    "negotiator": (htcondor2.AdType.Negotiator, "true"),
    "schedd": (htcondor2.AdType.Schedd, "true"),
    "startd": (htcondor2.AdType.Startd, "SlotID == 1 && DynamicSlot =!= true"),
}
_LIBC = ctypes.CDLL(None)
_LOOKS_AFTER_REMOVAL = 5
_PARTED = PartedFetcher()
_DEBUG_OUTPUT_SEARCHED = 16_384


def answer(request: requests.Request[Any]) -> object:
    address = getattr(request, "address", None)
    if address is None:
        return _answer(request)
    with _debug_output() as output:
        try:
            return _answer(request)
        except htcondor2.HTCondorException as error:
            start = max(0, os.fstat(output).st_size - _DEBUG_OUTPUT_SEARCHED)
            printed = os.pread(output, _DEBUG_OUTPUT_SEARCHED, start).decode(errors="replace")
            is_query = not isinstance(request, requests.SubmitJob | requests.RemoveJobs)
            raise explained(address, str(error), printed, is_query=is_query) from error


@contextmanager
def _debug_output() -> Iterator[int]:
    """A file in memory, which takes what the bindings print meanwhile."""
    # A Python that was built against an old glibc has no `os.memfd_create`.
    output, stderr = _LIBC.memfd_create(b"debug", 0), os.dup(2)
    os.dup2(output, 2)
    htcondor2.enable_debug("D_ALWAYS")
    try:
        yield output
    finally:
        htcondor2.disable_debug()
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(output)


@singledispatch
def _answer(request: object) -> object:
    raise TypeError(f"no worker answers {type(request).__name__}")


for _handler in idle_handlers.HANDLERS:
    _answer.register(_handler)


@_answer.register
def _read_configuration(_: requests.ReadConfiguration) -> Layout | None:
    named = os.environ.get("CONDOR_CONFIG", "")
    if named == os.devnull:
        return None
    if named not in ("", "ONLY_ENV") and not named.rstrip().endswith("|"):
        try:
            open(named, "rb").close()
        except OSError as error:
            text = f"cannot read {named}, which CONDOR_CONFIG names: {error.strerror}"
            raise unreadable(text, named, error, NAME_HTCONDOR) from error
    htcondor2.reload_config()
    return knobs.read_layout(_Configuration(htcondor2.param), os.path.isdir)


@_answer.register
def _confirm_settings(request: requests.ConfirmSettings) -> LocalDaemon:
    local = request.local
    remote = htcondor2.RemoteParam(classad2.ClassAd({"MyAddress": request.address, "MyType": "Any"}))
    settings = knobs.read_settings(_Configuration(remote), local.daemon, local.local_name)
    settings |= {knob: _evaluated(text) for knob, text in settings.items() if knob.endswith("_QUERY_WORKERS")}
    name = local.name
    if local.daemon in ("schedd", "startd"):
        ads = _own_ads(request.address, local.daemon, ["Name"])
        if not ads:
            raise SourceError(f"the {local.daemon} has no ad yet")
        name = ads[0]["Name"] if local.daemon == "schedd" else ads[0]["Name"].split("@", 1)[-1]
    return msgspec.structs.replace(local, name=name, settings=settings, confirmed=True)


@_answer.register
def _query_collector(request: requests.QueryCollector) -> Table:
    query = request.query
    if query.ad_type == KNOBS:
        return tabulate([_knobs_ad(request.address, query.attributes)], query)
    ad_type, constraint = _AD_TYPES.get(query.ad_type.lower()), query.constraint
    if ad_type is None:
        ad_type, constraint = (
            htcondor2.AdType.Any,
            f"MyType == {classad2.quote(query.ad_type)} && ({constraint})",
        )
    collector, projection = htcondor2.Collector(request.address), _projection(query.attributes)

    def fetch(part: str) -> Any:
        return collector.query(ad_type, part, projection)

    # Only the queries that may return every slot of the pool have their sizes summed.
    return tabulate(_PARTED.ads(fetch, constraint) if query.summed else fetch(constraint), query)


@_answer.register
def _query_queue(request: requests.QueryQueue) -> Table:
    query = request.query
    schedd = schedd_at(request.address)
    if not query.grouped:
        jobs = schedd.query(query.constraint, _projection(query.attributes), limit=query.limit or -1)
        return tabulate(jobs, query)
    # The schedd applies the constraint to the groups too, so one that reads outside them matches nothing.
    projection = _projection([*query.attributes, query.constraint])
    groups = schedd.query(query.constraint, projection, opts=htcondor2.QueryOpt.GroupBy)
    return tabulate(groups, query, weight="JobCount")


@_answer.register
def _query_daemon(request: requests.QueryDaemon) -> Table:
    with _query_timeout(request.give_up_after):
        ads = _own_ads(request.address, request.daemon, request.attributes)
    return tabulate(ads[:1], Query(request.daemon, request.attributes))


@_answer.register
def _read_knob(request: requests.ReadKnob) -> str:
    return str(htcondor2.param.get(request.name, ""))


@_answer.register
def _submit_job(request: requests.SubmitJob) -> None:
    schedd_at(request.address).submit(htcondor2.Submit(request.description))


@_answer.register
def _remove_jobs(request: requests.RemoveJobs) -> None:
    schedd = schedd_at(request.address)
    for look in range(_LOOKS_AFTER_REMOVAL):
        if not schedd.query(request.constraint, ["ClusterId"], limit=1):
            return
        if look == 0:
            schedd.act(htcondor2.JobAction.Remove, request.constraint)
        time.sleep(0.5)


@contextmanager
def _query_timeout(seconds: int | None) -> Iterator[None]:
    """A worker's time-outs are otherwise multiplied, so that only its parent's deadline counts."""
    knobs = {"QUERY_TIMEOUT": str(seconds), "TOOL_TIMEOUT_MULTIPLIER": "1"} if seconds else {}
    before = {name: str(htcondor2.param.get(name, "")) for name in knobs}
    htcondor2.param.update(knobs)
    try:
        yield
    finally:
        htcondor2.param.update(before)


def _own_ads(address: str, daemon: str, attributes: Sequence[str]) -> list[Any]:
    ad_type, constraint = _OWN_AD[daemon]
    ads: list[Any] = htcondor2.Collector(address).query(
        ad_type,
        constraint,
        _projection([*attributes, OWN_AD_MARK]),
        statistics="All:2" if len(attributes) > 1 else None,
    )
    return [ad for ad in ads if OWN_AD_MARK in ad] if daemon == "collector" else ads


def _knobs_ad(address: str, names: Sequence[str]) -> Any:
    # `Collector.locate` would fail where the collector's own ad has expired.
    if address.endswith(":0"):  # The local collector, on a port of its own choice.
        address = LocalDaemon("collector", address_file=htcondor2.param["COLLECTOR_ADDRESS_FILE"]).address()
    endpoint, mark, parameters = address.strip("<>").partition("?")
    port = "" if endpoint.rpartition(":")[2].isdecimal() else f":{htcondor2.param['COLLECTOR_PORT']}"
    location = classad2.ClassAd({"MyAddress": f"<{endpoint}{port}{mark}{parameters}>", "MyType": "Any"})
    config = _Configuration(htcondor2.RemoteParam(location))
    ad = classad2.ClassAd()
    for name in names:
        with suppress(KeyError, classad2.ClassAdException):
            ad[name] = classad2.ExprTree(config.get(f"COLLECTOR.{name}") or config[name])
    return ad


def _evaluated(knob_value: str) -> str:
    """A daemon reads a number as an expression, such as `$(DETECTED_CPUS) / 2`."""
    with suppress(classad2.ClassAdException):
        return str(classad2.ExprTree(knob_value).eval())
    return knob_value


def _projection(expressions: Sequence[str]) -> list[str]:
    names = {name.lower(): name for expression in expressions for name in references(expression)}
    # An empty projection would bring whole ads.
    return list(names.values()) or ["MyType"]


class _Configuration(Mapping[str, str]):
    """The knobs of this process or of a daemon, by their names in upper case, with "" for no value."""

    def __init__(self, params: Any) -> None:
        self._params = params
        self._spellings = {name.upper(): name for name in params}

    def __getitem__(self, name: str) -> str:
        value = self._params.get(self._spellings[name])
        return "" if value in (None, "Not defined") else str(value)

    def __contains__(self, name: object) -> bool:
        return name in self._spellings

    def __iter__(self) -> Iterator[str]:
        return iter(self._spellings)

    def __len__(self) -> int:
        return len(self._spellings)
