"""Makes the `Status` of a running exporter, with its verdict. It asks HTCondor nothing."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from htcondor_exporter import __version__
from htcondor_exporter.collectors.idle import IDLE_JOBS
from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.diagnosis import advice
from htcondor_exporter.diagnosis.conditions import CurrentMetrics, findings_in, without_superseded
from htcondor_exporter.diagnosis.figures import figures
from htcondor_exporter.diagnosis.inspection import Inspection, Inspector
from htcondor_exporter.diagnosis.status import File, Health, IdleJobs, Part, Problem, Status, Symptom
from htcondor_exporter.diagnosis.verdict import FindingGroup, Verdict, live_groups
from htcondor_exporter.diagnosis.wording import some_of
from htcondor_exporter.formats.matchmaking.reasons import MEANINGS
from htcondor_exporter.formats.text import redact
from htcondor_exporter.runtime.exporter import Exporter
from htcondor_exporter.runtime.hosted import HostedCollector
from htcondor_exporter.runtime.hub import Failure, Hub
from htcondor_exporter.sources.access import user_name
from htcondor_exporter.sources.base import Fix, Source, SourceKey
from htcondor_exporter.sources.files.source import FileSource
from htcondor_exporter.sources.fixes import GrantAccess

_WORST_FIRST = list(Health)
_LONGEST_BETWEEN_POLLS = 3600
# A collector that is down takes the other sources with it.
_DAEMON_SOURCES = ("collector", "schedd", "negotiator", "startd")


def report(exporter: Exporter, inspector: Inspector, patience: float) -> Status:
    """`patience` is how long the disk may take."""
    watch = exporter.watch
    hub, planner = watch.hub, watch.planner
    with hub.lock:
        running = watch.sources
        sources = {source.key: _source(hub, source.key) for source in running}
        unheard = [source for source in running if source.key not in hub.sources]
        collectors = [_collector(hub, hosted, unheard) for hosted in hub.collectors]
        failures = list(_failures(hub))
        metrics = CurrentMetrics(hub.families())
        master_runs = watch.master_runs
    files = [source for source in running if isinstance(source, FileSource)]
    specs, errors = [file.spec for file in files], [failure.text for failure in failures]
    closed = {each.text: step.path for each in failures for step in each.fix if isinstance(step, GrantAccess)}
    inspection = inspector.inspect(specs, errors, exporter.options.timezone, patience, closed)

    on = {part.name for part in collectors}
    collectors += [Part(each.name, "", Health.OFF) for each in COLLECTORS if each.name not in on]
    now, ok = time.time(), not (failures or unheard)
    if ok:
        hub.findings.end_abandoned(now - _LONGEST_BETWEEN_POLLS)
    findings = live_groups([*without_superseded(hub.findings, metrics), *findings_in(metrics, now)], now)
    sources_summary = _sources_summary(sources.values(), collectors)
    trouble = _worst_trouble(findings, sources.values(), None if ok else sources_summary)
    return Status(
        ok=ok,
        verdict=Verdict.TROUBLE if trouble else Verdict.HEALTHY,
        headline=trouble or "Healthy",
        sources_summary=sources_summary,
        version=__version__,
        machine=planner.machine,
        user=user_name(),
        scopes=planner.scopes,
        time=now,
        problems=[
            *_problems(failures, inspection),
            *advice.warnings(exporter, inspection, master_runs=master_runs),
        ],
        suggestions=list(advice.suggestions(planner.layout, on, inspection)),
        findings=findings,
        figures=list(figures(metrics, collectors)),
        idle_jobs=_idle_jobs(metrics),
        sources=sorted(
            sources.values(), key=lambda part: (_WORST_FIRST.index(part.state), part.name, part.target)
        ),
        collectors=sorted(collectors, key=lambda part: _WORST_FIRST.index(part.state)),
        files=sorted(
            (_file(file, sources[file.key], inspection) for file in files), key=lambda file: file.path
        ),
        settings=list(exporter.shown_settings),
    )


def _worst_trouble(
    findings: Sequence[FindingGroup], sources: Iterable[Part], blindness: str | None
) -> str | None:
    """`blindness` says how much the exporter cannot see, if anything."""
    failing = [source for source in sources if source.state is Health.FAILING]
    for daemon in _DAEMON_SOURCES:
        if silent := [source.target for source in failing if source.name == daemon]:
            return f"Cannot query the {daemon} {some_of(silent)}".rstrip()
    found = (group.headline for group in findings if group.active and not group.is_notice)
    names = some_of([source.title for source in failing])
    return next(found, f"{blindness}: {names}" if names else blindness)


def _idle_jobs(metrics: CurrentMetrics) -> list[IdleJobs]:
    jobs = Counter[str]()
    for (_, reason), count in metrics[IDLE_JOBS].items():
        jobs[reason] += int(count)
    return [
        IdleJobs(reason.value, meaning, jobs[reason]) for reason, meaning in MEANINGS.items() if jobs[reason]
    ]


def _sources_summary(sources: Collection[Part], collectors: Sequence[Part]) -> str:
    for parts, noun, state, one, many in (
        (sources, "sources", Health.FAILING, "fails", "fail"),
        (collectors, "groups of metrics", Health.FAILING, "fails", "fail"),
        (sources, "sources", Health.WAITING, "has not answered yet", "have not answered yet"),
    ):
        if count := sum(part.state is state for part in parts):
            if len(parts) == 1:
                return f"The only source {one}"
            return f"{count} of {len(parts)} {noun} {one if count == 1 else many}"
    return f"All {len(sources)} sources work"


def _source(hub: Hub, key: SourceKey) -> Part:
    status, failure = hub.sources.get(key), hub.last_failures.get(key)
    if status is None:
        return Part(*key, Health.WAITING)
    state = Health.FAILING if status.error else Health.OK
    text, when = (redact(failure.text), failure.time) if failure else (None, None)
    return Part(*key, state, status.last_success, status.duration, text, when)


def _collector(hub: Hub, hosted: HostedCollector, unheard: Sequence[Source]) -> Part:
    if hosted.error:
        state = Health.FAILING
    elif any(need in hosted.subscriptions for source in unheard for need in source.needs):
        state = Health.WAITING
    else:
        state = Health.OK if hosted.errors else Health.IDLE
    duration = max(
        (hub.sources[key].duration for _, key in hosted.errors if key in hub.sources), default=None
    )
    failures = filter(None, map(hub.last_failures.get, hosted.subscriptions))
    last = max(failures, key=lambda failure: failure.time, default=None)
    text = hosted.error or (f"{last.key}: {last.text}" if last else None)
    return Part(
        hosted.collector.name,
        "",
        state,
        hosted.last_success,
        duration,
        text and redact(text),
        last.time if last else None,
    )


def _failures(hub: Hub) -> Iterator[Failure]:
    """Those that stand now: of whole sources, and of single needs whose source works otherwise."""
    for key, status in sorted(hub.sources.items()):
        if status.error:
            yield hub.last_failures[key]
    for hosted in hub.collectors:
        for (_, key), (text, fix) in hosted.causes.items():
            if key in hub.sources and not hub.sources[key].error:
                yield Failure(0, SourceKey(hosted.collector.name, f"at {key}"), text, fix)


def _problems(failures: Iterable[Failure], inspection: Inspection) -> Iterator[Problem]:
    cured: dict[tuple[Fix, str], dict[str, list[str]]] = {}
    for failure in failures:
        fix, text = advice.fix_for(failure.key, failure.text, inspection) or failure.fix, failure.text
        symptoms = cured.setdefault((fix, "" if fix else text), {})
        symptoms.setdefault(redact(text), []).append(str(failure.key))
    for (fix, _), symptoms in cured.items():
        yield Problem(True, [Symptom(subjects, text) for text, subjects in symptoms.items()], fix)


def _file(source: FileSource, part: Part, inspection: Inspection) -> File:
    spec, sample = source.spec, inspection.files.get(source.spec)
    if spec.per_slot:
        return File(part.target, f"{spec.path}*", part.state, None, None)
    return File(
        part.target, spec.path, part.state, *((sample.size, sample.modified) if sample else (None, None))
    )
