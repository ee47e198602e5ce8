"""For `check`: whether this machine reaches its collector, and whether the collector has its daemons.

The daemon never asks this, because thousands of machines would. Its alerts join the two sides instead.
"""

import json
from collections.abc import Iterator
from datetime import tzinfo

from htcondor_exporter.diagnosis.status import Problem, Symptom
from htcondor_exporter.formats.table import Query
from htcondor_exporter.formats.update_failures import Cause, UpdateFailures
from htcondor_exporter.runtime.supervisor import Supervisor
from htcondor_exporter.sources.base import Fix, FixStep, Reason, SourceError, SourceKey
from htcondor_exporter.sources.bindings.client import Budget
from htcondor_exporter.sources.bindings.failures import takes_connections
from htcondor_exporter.sources.bindings.requests import QueryCollector
from htcondor_exporter.sources.files.plan import configured_files
from htcondor_exporter.sources.files.sampling import read_end
from htcondor_exporter.sources.layout import Layout, LocalDaemon

_AD_TYPES = {"schedd": "Scheduler", "startd": "Machine"}
_END_OF_A_LOG = 1 << 20
_NEW_TOKEN: Fix = (
    FixStep("As root, list this machine's tokens; `exp` is when one expires:", ("condor_token_list",)),
    FixStep(
        "Make a new one as root on the central manager, save it in /etc/condor/tokens.d here with mode 600, "
        "and restart HTCondor here:",
        ("condor_token_create -identity condor@$(condor_config_val TRUST_DOMAIN)",),
    ),
)
_CAUSES: dict[Cause, tuple[str, Fix]] = {
    Cause.NO_TOKEN: ("it has no token that the collector would take", _NEW_TOKEN),
    Cause.TOKEN_REFUSED: ("the collector refuses its token, which has expired or was revoked", _NEW_TOKEN),
    Cause.AUTHENTICATION: (
        "it fails to authenticate",
        (FixStep("Read the lines that start with SECMAN in its log, and DC_AUTHENTICATE in CollectorLog."),),
    ),
    Cause.DENIED: (
        "the collector denies it the right to advertise",
        (FixStep("Find PERMISSION DENIED in CollectorLog, and correct ALLOW_ and DENY_ for that level."),),
    ),
}
_WAIT: Fix = (
    FixStep(
        "A daemon reports every 5 minutes, and needs two tries after the collector has restarted. If it is "
        "still absent after 10 minutes, look for its name in CollectorLog."
    ),
)


def membership_problems(watch: Supervisor, timeout: float, zone: tzinfo | None) -> list[Problem]:
    """Call it after a round of the sources. It asks each collector once for each daemon that has answered."""
    layout = watch.planner.layout
    with watch.hub.lock:
        errors = {key: status.error for key, status in watch.hub.sources.items()}
    running = [
        local
        for local in layout.daemons
        if local.daemon in _AD_TYPES and errors.get(SourceKey(local.daemon, local.name), "not asked") is None
    ]
    # A source that has failed on one of them says so itself.
    addresses = [
        address
        for address in layout.collector_hosts
        if not any(errors.get(SourceKey(source, address)) for source in ("collector", "collector_probe"))
    ]
    problems, answered, listed = [], False, set()
    for address in addresses if running else ():
        budget = Budget(timeout)
        try:
            for local in running:
                if watch.client.call(QueryCollector(address, _own_ads(local)), budget):
                    listed.add((local.daemon, local.name))
            answered = True
        except SourceError as error:
            problems.append(_cannot_ask(address, error))
    for local in running:
        if (local.daemon, local.name) not in listed:
            problems += _not_listed(local, _last_cause(layout, local, zone), is_certain=answered)
    return problems


def _own_ads(local: LocalDaemon) -> Query:
    name = json.dumps(local.name, ensure_ascii=False)
    own_name = "substr(Name, size(splitSlotName(Name)[0]) + 1)" if local.daemon == "startd" else "Name"
    return Query(_AD_TYPES[local.daemon], ("Name",), f"Name == {name} || {own_name} == {name}")


def _cannot_ask(address: str, error: SourceError) -> Problem:
    """That the collector refuses the exporter says nothing about the daemons."""
    is_lost = error.reason is Reason.NO_ANSWER or not takes_connections(address)
    what = "this machine cannot reach it" if is_lost else "it could not be asked for this machine's daemons"
    return Problem(is_lost, [Symptom([f"collector {address}"], f"{what}: {error}")], error.fix)


def _not_listed(local: LocalDaemon, cause: Cause | None, *, is_certain: bool) -> Iterator[Problem]:
    subjects = [f"{local.daemon} {local.name}"]
    if cause in _CAUSES:
        why, fix = _CAUSES[cause]
        what = "it is locked out of the pool" if is_certain else "its log shows a failed update"
        yield Problem(is_certain, [Symptom(subjects, f"{what}: {why}")], fix)
    elif is_certain:
        yield Problem(False, [Symptom(subjects, "it runs, but the collector does not have it")], _WAIT)


def _last_cause(layout: Layout, local: LocalDaemon, zone: tzinfo | None) -> Cause | None:
    """Of the failed updates since its start, as far as the end of its log shows them."""
    failures, cause = UpdateFailures(), None
    for spec in configured_files(layout):
        is_its_log = spec.path == local.settings.get(f"{local.daemon.upper()}_LOG")
        if is_its_log and (end := read_end(spec, zone, _END_OF_A_LOG)):
            for message in end.reading.entries:
                cause = None if message.event == "daemon_start" else failures.read(message) or cause
    return cause
