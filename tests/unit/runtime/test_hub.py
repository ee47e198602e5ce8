"""The rules that hold for every collector, shown on a small one."""

import shutil
import threading
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse_openmetrics

from htcondor_exporter.collectors.logs.collector import Logs
from htcondor_exporter.model.caps import DEFAULT_CAPS
from htcondor_exporter.model.collector import Collector, Options, Subscription
from htcondor_exporter.model.findings import FindingKind, Findings, Severity
from htcondor_exporter.model.metrics import Counter, Gauge, Histogram
from htcondor_exporter.runtime import hosted, runner
from htcondor_exporter.runtime import metrics_page as published
from htcondor_exporter.runtime.hub import Hub, SourceStatus
from htcondor_exporter.runtime.own_metrics import COLLECTOR_FAULTS
from htcondor_exporter.runtime.state import State, StateError, StateFile
from htcondor_exporter.sources.base import Delivery, Need, SourceError, SourceKey
from htcondor_exporter.sources.files.feed import feed_for
from htcondor_exporter.sources.files.needs import FileKind, FileSpec, LogMessages
from lab import Page

DAY = 86_400
JOBS = Gauge("htcondor_jobs", "Copied.", ("schedd", "user"))
USAGE = Counter("htcondor_usage_total", "Copied.", ("user",))
SEEN = Counter("htcondor_seen_total", "Counted.", ("user",))
SIZES = Histogram("htcondor_sizes", "Counted.", bounds=(1, 10))
NEED = Need()


class Memory(msgspec.Struct):
    rounds: int = 0


class Small(Collector):
    name = "small"
    metrics = (JOBS, USAGE, SEEN, SIZES)

    def __init__(self, context):
        super().__init__(context)
        self.memory = context.remember(Memory)
        self.tally.pin(SIZES)

    def subscriptions(self):
        yield Subscription(NEED, self.on_jobs)

    def on_jobs(self, record):
        schedd, jobs = record
        self.memory.rounds += 1
        for user, count in jobs.items():
            self.tally.add(SEEN, user, amount=count)
            self.tally.observe(SIZES, count)
            yield JOBS(count, schedd, user)
            yield USAGE(count, user)


def make_hub(cap=10, state=None):
    return Hub({Small: Options()}, {"user": cap}, started=1, state=state)


def deliver(hub, schedd, jobs, now=0, checkpoint=None):
    hub.deliver(SourceKey("schedd", schedd), Delivery({NEED: (schedd, jobs)}, checkpoint), now)


def page(hub):
    return Page(published.MetricsPage(hub.families()).body().decode())


def test_a_round_in_which_a_query_rests_does_not_make_its_values_look_newer():
    hub, key = make_hub(), SourceKey("schedd", "a")
    deliver(hub, "a", {"alice": 1}, now=10)
    hub.finish_round(key, SourceStatus([NEED]), [NEED], 10)
    hub.finish_round(key, SourceStatus([NEED]), [], 40)
    assert hub.collectors[0].last_success == 10


def test_a_failed_source_takes_what_was_copied_from_it_and_nothing_else():
    hub = make_hub()
    deliver(hub, "a", {"alice": 1})
    deliver(hub, "b", {"bob": 2})
    hub.fail(SourceKey("schedd", "a"), [NEED], SourceError("frozen"), 0)

    assert page(hub).by("htcondor_jobs", "schedd") == {"b": 2}
    assert page(hub).by("htcondor_usage_total", "user") == {"bob": 2}
    assert page(hub).by("htcondor_seen_total", "user") == {"alice": 1, "bob": 2}
    assert hub.collectors[0].error == "schedd a: frozen"
    hub.forget(SourceKey("schedd", "a"), [NEED])
    assert hub.collectors[0].error is None


def test_a_fault_in_a_collector_is_a_failure_and_leaves_no_old_number():
    hub = make_hub()
    deliver(hub, "a", {"alice": 1})
    deliver(hub, "a", None)
    assert not page(hub).series("htcondor_jobs")
    assert "AttributeError" in hub.collectors[0].error


def test_beyond_the_cap_totals_stay_true_and_no_counter_steps_back():
    hub = make_hub(cap=2)
    deliver(hub, "a", {"u1": 1, "u2": 2, "u3": 3, "u4": 4})
    assert page(hub).by("htcondor_jobs", "user") == {"u4": 4, "u3": 3, "__other__": 3}
    assert page(hub).by("htcondor_usage_total", "user") == {"u4": 4, "u3": 3}
    assert set(hub.collectors[0].folded_values()) == {("user", 2)}

    deliver(hub, "a", {"u4": 100})
    assert page(hub).by("htcondor_seen_total", "user") == {"u1": 1, "u2": 2, "__other__": 107}


def test_a_counter_leaves_after_a_day_without_change_unless_it_is_pinned():
    hub = make_hub()
    deliver(hub, "a", {"alice": 1, "bob": 1})
    deliver(hub, "a", {"bob": 1}, now=DAY)
    hub.expire(DAY + 1)
    assert page(hub).by("htcondor_seen_total", "user") == {"bob": 2}
    hub.expire(3 * DAY)
    assert b"bob" not in bytes(hub.state().collectors["small"].counters)
    assert page(hub).value("htcondor_sizes_count") == 3


def test_counters_memory_and_checkpoints_survive_even_a_run_without_their_collector(tmp_path):
    hub = make_hub()
    deliver(hub, "a", {"alice": 1, "bob": 10, "carol": 11}, now=100, checkpoint=b'{"offset":7}')
    file = StateFile(tmp_path)
    file.save(Hub({}, {}, state=hub.state()).state())
    resumed = make_hub(state=file.load())
    file.close()

    assert page(resumed).by("htcondor_sizes_bucket", "le") == {"1.0": 1, "10.0": 2, "+Inf": 3}
    assert page(resumed).sum("htcondor_seen_total") == 22
    assert not page(resumed).series("htcondor_jobs")
    assert resumed.collectors[0].collector.memory.rounds == 1
    assert resumed.saved(SourceKey("schedd", "a"), 130) == (b'{"offset":7}', 30)


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"\x00\xff", b'{"version": 99}', b'{"version":1,"sources":3}']
)
def test_a_file_that_is_no_state_is_refused(tmp_path, content):
    file = StateFile(tmp_path)
    file.path.write_bytes(content)
    with pytest.raises(StateError):
        file.load()
    file.close()


@pytest.mark.parametrize(
    ("name", "misfit"),
    [
        ("htcondor_seen_total", [[["too", "many"], 1, 0]]),
        ("htcondor_seen_total", [[["alice"], "many", 0]]),
        ("htcondor_seen_total", None),
        ("htcondor_sizes", [[[], 1, 0]]),
        ("htcondor_sizes", [[[], [[1, 2], 3], 0]]),
        ("rounds", "many"),
    ],
)
@pytest.mark.parametrize("is_on_at_the_start", [True, False], ids=["start", "reload"])
def test_a_saved_part_that_does_not_fit_starts_again_alone(caplog, name, misfit, is_on_at_the_start):
    hub = make_hub()
    deliver(hub, "a", {"alice": 5}, checkpoint=b"7")
    state = msgspec.json.decode(msgspec.json.encode(hub.state()))
    state["collectors"]["small"]["memory" if name == "rounds" else "counters"][name] = misfit
    saved = msgspec.json.decode(msgspec.json.encode(state), type=State)
    resumed = make_hub(state=saved) if is_on_at_the_start else Hub({}, {"user": 10}, state=saved)
    resumed.reconfigure({Small: Options()}, {"user": 10}, 1)

    assert {
        "htcondor_seen_total": page(resumed).sum("htcondor_seen_total"),
        "htcondor_sizes": page(resumed).value("htcondor_sizes_sum"),
        "rounds": resumed.collectors[0].collector.memory.rounds,
    } == {"htcondor_seen_total": 5, "htcondor_sizes": 5, "rounds": 1} | {name: 0}
    assert resumed.saved(SourceKey("schedd", "a"), 0).checkpoint == b"7"
    (warning,) = caplog.records
    assert name in warning.getMessage()


def test_an_answer_leaves_at_its_age_limit_whatever_its_source_does(monkeypatch):
    hub, clock = make_hub(), SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(hosted, "time", clock)
    for schedd, limit in (("a", 90), ("b", 630)):
        hub.deliver(SourceKey("schedd", schedd), Delivery({NEED: (schedd, {"alice": 1})}), 0, limit)

    clock.monotonic = lambda: 90
    assert not hub.drop_old_answers(0)
    clock.monotonic = lambda: 91
    assert [hub.drop_old_answers(0), hub.drop_old_answers(0)] == [True, False]
    assert page(hub).by("htcondor_jobs", "schedd") == {"b": 1}
    assert page(hub).sum("htcondor_seen_total") == 2
    assert hub.collectors[0].reasons == {(NEED, SourceKey("schedd", "a")): "too_old"}

    deliver(hub, "a", {"alice": 3})
    assert page(hub).by("htcondor_jobs", "schedd") == {"a": 3, "b": 1}
    assert hub.collectors[0].error is None


@pytest.mark.parametrize(("took", "is_served"), [(25, True), (1000, False)])
def test_an_answer_is_as_old_as_its_question(monkeypatch, took, is_served):
    hub, key, clock = (
        make_hub(),
        SourceKey("schedd", "a"),
        SimpleNamespace(monotonic=lambda: 7, time=lambda: 0),
    )
    for module in (hosted, runner):
        monkeypatch.setattr(module, "time", clock)

    def poll():
        clock.monotonic = lambda: 7 + took
        yield Delivery({NEED: ("a", {"alice": 1})})

    closed = threading.Event()
    source = SimpleNamespace(key=key, needs=[NEED], interval=30, longest_step=0, poll=poll, close=closed.set)
    runner.Runner(source, hub, lambda: None).start(repeat=False)
    assert closed.wait(60)
    assert hub.collectors[0].answer_times[NEED, key].asked_at == 7
    hub.drop_old_answers(0)
    assert bool(page(hub).series("htcondor_jobs")) == is_served


def test_an_answer_ages_while_it_waits_for_the_hub_and_is_handled(monkeypatch):
    hub, key = make_hub(), SourceKey("schedd", "a")
    clock = SimpleNamespace(now=7, monotonic=lambda: clock.now, time=lambda: 0)
    for module in (hosted, runner):
        monkeypatch.setattr(module, "time", clock)

    def slow_to_handle():
        clock.now += 1000
        yield from ("a", {"alice": 1})

    def poll():
        yield Delivery({NEED: slow_to_handle()})

    closed = threading.Event()
    source = SimpleNamespace(key=key, needs=[NEED], interval=30, longest_step=0, poll=poll, close=closed.set)
    runner.Runner(source, hub, lambda: None).start(repeat=False)
    assert closed.wait(60)
    assert hub.collectors[0].answer_times[NEED, key].asked_at == 7
    assert hub.drop_old_answers(0)


def test_a_reload_with_other_settings_keeps_the_answer_to_each_need_of_a_kind():
    class TwoFiles(Small):
        def subscriptions(self):
            return [Subscription(Need(), self.on_jobs) for _ in range(2)]

    hub = Hub({TwoFiles: Options()}, {"user": 10}, started=1)
    for need, schedd in zip(hub.needs, "ab", strict=True):
        hub.deliver(SourceKey("history", schedd), Delivery({need: (schedd, {"alice": 1})}), 0, 90)
    hub.reconfigure({TwoFiles: Options()}, {"user": 20}, 1)
    assert page(hub).by("htcondor_jobs", "schedd") == {"a": 1, "b": 1}
    hub.forget(SourceKey("history", "a"), hub.needs[:1])
    assert page(hub).by("htcondor_jobs", "schedd") == {"b": 1}


@pytest.mark.parametrize("cap", [10, 1], ids=["same settings", "other settings"])
def test_a_reload_keeps_each_answer_with_its_age_until_its_source_proves_gone(cap):
    hub = make_hub()
    for schedd in "ab":
        hub.deliver(SourceKey("schedd", schedd), Delivery({NEED: (schedd, {"u1": 1, "u2": 2})}), 0, 90)
    times = dict(hub.collectors[0].answer_times)

    hub.reconfigure({Small: Options()}, {"user": cap}, 1)
    assert page(hub).by("htcondor_jobs", "user") == {"u1" if cap > 1 else "__other__": 2, "u2": 4}
    assert page(hub).sum("htcondor_seen_total") == 6
    assert hub.collectors[0].answer_times == times
    hub.forget_all_but({SourceKey("schedd", "a"): [NEED]})
    assert page(hub).by("htcondor_jobs", "schedd") == {"a": 3}


def test_lines_that_a_collector_fails_on_are_a_gap():
    class Faulty(Collector):
        name, metrics = "faulty", ()

        def subscriptions(self):
            yield Subscription(LogMessages(), lambda batch: 1 / 0 if batch.lines else None)

    hub = Hub({Faulty: Options(), Logs: Logs.options_type()}, DEFAULT_CAPS, started=1)
    feed = feed_for(FileSpec(FileKind.DAEMON_LOG, "SchedLog", "SchedLog"), hub.needs, [], None)
    for text in (b"12/25/26 11:00:00 (pid:1) Job 1.0 put on hold: by hand\n", b""):
        reading = feed.reader("SchedLog").feed(text, 0)
        hub.deliver(SourceKey("log", "SchedLog"), Delivery(feed.batches("SchedLog", reading, 0)), 0)

    assert page(hub).by("htcondor_log_gaps_total", "log") == {"SchedLog": 1}
    assert page(hub).sum("htcondor_log_lines_total") == 1
    assert hub.tally.values(COLLECTOR_FAULTS) == {("faulty",): 1}


@given(st.text(max_size=300))
@settings(derandomize=True, deadline=None, database=None)
def test_any_label_text_gives_a_page_that_parses_in_both_formats(user):
    hub = make_hub()
    deliver(hub, "a", {user: 1})
    assert page(hub).by("htcondor_jobs", "user") == {user[:255]: 1}
    text = published.MetricsPage(hub.families()).body(as_openmetrics=True).decode()
    assert next(parse_openmetrics(text)).samples[0].labels["user"] == user[:255]


def test_a_state_folder_that_was_deleted_is_made_and_claimed_again(tmp_path):
    file, state = StateFile(tmp_path / "state"), make_hub().state()
    file.save(state)
    shutil.rmtree(tmp_path / "state")
    file.save(state)
    assert file.load() == state
    with pytest.raises(OSError, match="another exporter"):
        StateFile(tmp_path / "state").load()


def test_findings_stay_few_and_keep_their_total():
    kind, findings = FindingKind("late", Severity.WARNING, "Late", "Look."), Findings()
    for job in range(100):
        findings.note(kind, job, job=f"{job % 50}\x1b[31m")
    assert len(list(findings)) == 21
    assert sum(finding.count for finding in findings) == 100
    assert min(finding.first for finding in findings) == 0
    assert next(iter(findings)).fields == {"job": "30\ufffd[31m"}
