"""The matcher's short cuts agree with HTCondor's own match of whole ads, and never say "never" too soon."""

import gc
import random
from collections import Counter

import pytest
from classad2 import ClassAd

from htcondor_exporter.formats.matchmaking import evaluation
from htcondor_exporter.formats.matchmaking.advice import advise
from htcondor_exporter.formats.matchmaking.conditions import When
from htcondor_exporter.formats.matchmaking.evaluation import Evaluator
from htcondor_exporter.formats.matchmaking.explanation import explain
from htcondor_exporter.formats.matchmaking.expressions import text_ad
from htcondor_exporter.formats.matchmaking.matcher import Matcher
from htcondor_exporter.formats.matchmaking.reasons import UNRUNNABLE, Reason
from htcondor_exporter.formats.matchmaking.slots import Slots, members
from htcondor_exporter.formats.matchmaking.verdicts import Judge, Verdicts

NOW = 1_800_000_000
LIMITS = "MY.Cpus > 0 && TARGET.RequestCpus <= MY.Cpus && TARGET.RequestMemory <= MY.Memory"


@pytest.fixture(autouse=True)
def no_garbage_collection():
    """As in the analysis: a collection would pass for a slow expression, whose timer ends the process."""
    gc.disable()
    yield
    gc.enable()


def ad(attributes):
    return ClassAd(
        f"[{';'.join(f'{name} = {text}' for name, text in attributes.items() if text is not None)}]"
    )


def slot(number=0, **attributes):
    usual = {
        "Name": f'"slot1@node{number}"', "Machine": f'"node{number}"', "State": '"Unclaimed"',
        "PartitionableSlot": "true", "Cpus": 8, "TotalSlotCpus": 8, "Memory": 8192, "TotalSlotMemory": 8192,
        "Requirements": "START && WithinResourceLimits", "START": "true", "WithinResourceLimits": LIMITS,
    }  # fmt: skip
    return usual | attributes


def job(requirements="true", **attributes):
    sizes = "TARGET.Cpus >= RequestCpus && TARGET.Memory >= RequestMemory"
    return {
        "Requirements": f"({requirements}) && {sizes}",
        "RequestCpus": 1,
        "RequestMemory": 1024,
    } | attributes


def matcher_of(slots, remembered=None):
    return Matcher(Slots(text_ad(ad(each)) for each in slots), Evaluator(NOW, remembered or {}))


def random_slot(rng, number):
    cpus, mib = rng.choice([4, 8, 16]), 1024 * rng.randrange(2, 40)
    policies = (
        "true",
        "TARGET.Hours < 10",
        "Hours < Tier * 4 || Tier is 2",
        "TARGET.RequestCpus > 1 && Fast",
    )
    return slot(
        number, Cpus=rng.randrange(cpus + 1), TotalSlotCpus=cpus,
        Memory=rng.randrange(mib), TotalSlotMemory=mib,
        Tier=rng.choice([1, 2, 3, 2.0, '"2"', "true", "error", None]), Speed=rng.randrange(100),
        Site=rng.choice(['"north"', '"North"', '"süd"', '"SÜD"', '"&& ("', 7, None, 'toLower("NORTH")']),
        Fast=rng.choice(["true", "false", None, 1, 0, '"yes"', "Speed > 50"]), START=rng.choice(policies),
    )  # fmt: skip


def random_clause(rng, depth=2):
    if depth and rng.random() < 0.6:
        one, other, third = (random_clause(rng, depth - 1) for _ in range(3))
        return rng.choice(
            [
                *(f"{one} && {other}", f"{one} || {other}", f"({one}) && ({other} || {third})"),
                *(f"!({one})", f"({one} ? {other} : {third})", f"({one} || {other}) is undefined"),
                *(f"(({one}) ?: ({other}))", f"(({one}) && ({other})) || ({third})"),
            ]
        )
    name = rng.choice(["", "TARGET."]) + rng.choice(
        ["Tier", "Speed", "Site", "Fast", "Machine", "Cpus", "Memory"]
    )
    value = rng.choice([2, 2.0, 4, 50, 9000, '"north"', '"süd"', '"node3"', "true", "undefined", "MY.Hours"])
    operator = rng.choice(["==", "!=", "<", "<=", ">", ">=", "=?=", "=!="])
    plain = f"{name} {operator} {value}"
    others = (
        f"{value} {operator} {name}",
        name,
        f"{name} + 1 {operator} {value}",
        'regexp("[1-4]$", Machine)',
    )
    return rng.choice([plain, plain, plain, *others])


def random_job(rng):
    cpus = rng.choice([1, 1, 4, 16, 32, "TARGET.Cpus > 4 ? 100 : 1"])
    hours = rng.choice([2, 8, 20, None])
    return job(random_clause(rng), RequestCpus=cpus, RequestMemory=rng.randrange(45_000), Hours=hours)


def matching(one_job, slot_ads):
    whole = ad(one_job)
    return [index for index, each in enumerate(slot_ads) if whole.symmetricMatch(each)]


@pytest.mark.parametrize("seed", range(2))
def test_seeded_jobs_match_the_slots_that_htcondor_says(seed):
    rng, reasons = random.Random(seed), Counter()
    slots = [random_slot(rng, number) for number in range(40)]
    empty = [each | {"Cpus": each["TotalSlotCpus"], "Memory": each["TotalSlotMemory"]} for each in slots]
    now, emptied, partly_used = (
        [ad(each) for each in state] for state in (slots, empty, [each | {"Cpus": 2} for each in empty])
    )
    matcher = matcher_of(slots)
    for each in [random_job(rng) for _ in range(250)]:
        text = text_ad(ad(each))
        found = {when: members(matcher.match(text).slots(text, when, matcher.slots.all)) for when in When}
        assert found[When.NOW] == matching(each, now), each
        assert found[When.LATER] == matching(each, emptied), each
        assert {*found[When.NOW], *found[When.LATER], *matching(each, partly_used)} <= {
            *found[When.PERHAPS]
        }, each
        reasons[reason := matcher.reason(text)] += 1
        assert explain(matcher, text, reason)[0]
        if reason in UNRUNNABLE and (advice := advise(matcher, text)):
            assert members(advice.slots) == matching(each | dict(advice.edits), emptied), each
            reasons["advised"] += 1
    assert reasons.keys() >= {
        "advised",
        "can_start",
        "machines_busy",
        "no_machine_cpus",
        "no_machine_matches",
    }


def test_what_is_remembered_of_one_round_does_not_mislead_the_next():
    wanted = job('regexp("[13]$", Machine)')
    text, remembered = text_ad(ad(wanted)), {}
    for numbers in (range(30), range(45, 10, -1)):
        slots = [slot(number) for number in numbers]
        matcher = matcher_of(slots, remembered)
        found = matcher.match(text).slots(text, When.NOW, matcher.slots.all)
        assert members(found) == matching(wanted, map(ad, slots))
        remembered = matcher.conditions.evaluator.worth_remembering()
        assert remembered


def judged(jobs, slots, last, now=NOW):
    """A round's reasons, how many of them stood, and its verdicts."""
    matcher = Matcher(Slots(text_ad(ad(each)) for each in slots), Evaluator(now, {}))
    judge = Judge(matcher, last)
    standing = [judge.standing(each) for each in jobs]
    reasons = [reason or judge.anew(each) for each, reason in zip(jobs, standing, strict=True)]
    assert reasons == [matcher.reason(each) for each in jobs]
    return reasons, len(jobs) - standing.count(None), judge.verdicts


def test_verdicts_that_stand_are_those_that_matching_would_give_again():
    rng = random.Random(1)
    slots = [random_slot(rng, number) for number in range(12)]
    jobs = [text_ad(ad(random_job(rng))) for _ in range(80)]
    first, stood, verdicts = judged(jobs, slots, Verdicts())
    assert stood == 0
    _, stood, verdicts = judged(jobs, slots[::-1], verdicts)
    assert stood == len(jobs)
    for number in range(12):
        slots[number] = random_slot(rng, number)
        reasons, stood, verdicts = judged(jobs, slots, verdicts)
        assert 0 < stood < len(jobs)
    assert reasons != first


@pytest.mark.parametrize(
    ("machine", "waiting"),
    [(slot(START=f"time() < {NOW + 10}"), job()), (slot(), job("Early", Early=f"time() < {NOW + 10}"))],
)
def test_no_verdict_stands_that_rests_on_the_time(machine, waiting):
    jobs = [text_ad(ad(waiting))]
    early, _, verdicts = judged(jobs, [machine], Verdicts())
    late, _, _ = judged(jobs, [machine], verdicts, NOW + 20)
    assert early == [Reason.CAN_START] != late


@pytest.mark.parametrize("clock", ["int(absTime()) > 0", "int(dayTime()) >= 0", 'formatTime() != ""'])
def test_no_verdict_stands_that_reads_the_clock_in_another_way(clock):
    jobs, slots = [text_ad(ad(job()))], [slot(START=clock)]
    reasons, _, verdicts = judged(jobs, slots, Verdicts())
    assert (reasons, judged(jobs, slots, verdicts)[1]) == ([Reason.CAN_START], 0)


def test_the_outcomes_of_jobs_that_have_left_make_room(monkeypatch):
    monkeypatch.setattr(evaluation, "_MOST_REMEMBERED_BYTES", 50_000)
    remembered, sizes = {}, []
    for first in range(0, 160, 40):
        matcher = matcher_of([slot(number) for number in range(20)], remembered)
        for number in range(first, first + 40):
            avoiding = job("!stringListMember(TARGET.Machine, MY.Avoid)", Avoid=f'"node{number}"')
            matcher.reason(text_ad(ad(avoiding)))
        remembered = matcher.conditions.evaluator.worth_remembering(also_unused=True)
        sizes.append(sum(len(each.outcomes) for each in remembered.values()))
    assert 40 <= sizes[0] < sizes[1] == sizes[-1] <= 50


GPU = '[ Id = "a"; Capability = 8.0 ]'
WANTS_GPU = job("countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= 1", RequireGPUs="Capability >= 8")
NOT_HOPELESS = {
    "asleep": ([slot(Offline="true")], job(), Reason.MACHINES_BUSY),
    "absent": ([slot(Absent="true")], job(), Reason.MACHINES_BUSY),
    "with its owner, by an attribute that other slots lack": (
        [slot(State='"Owner"', START="OwnerAway", OwnerAway="false"), slot(1, Cpus=1, TotalSlotCpus=1)],
        job(RequestCpus=2),
        Reason.MACHINES_BUSY,
    ),
    "with its owner, by an attribute that another such slot lacks": (
        [
            slot(number, State='"Owner"', START="Fit =?= true", Fit=fit)
            for number, fit in enumerate([0, None])
        ],
        job(),
        Reason.MACHINES_BUSY,
    ),
    "with its owner": ([slot(State='"Owner"', START="false")], job(), Reason.MACHINES_BUSY),
    "draining": ([slot(Draining="true", Requirements="false")], job(), Reason.MACHINES_BUSY),
    "broken": ([slot(Requirements='"disk failed"')], job(), Reason.MACHINES_BUSY),
    "by night only": ([slot(START="ClockMin > 1200", ClockMin=600)], job(), Reason.MACHINES_BUSY),
    "from tomorrow": ([slot(START=f"time() > {NOW + 86_400}")], job(), Reason.MACHINES_BUSY),
    "a claimed static slot": ([slot(PartitionableSlot=None, State='"Claimed"')], job(), Reason.MACHINES_BUSY),
    "a job that wants no load": ([slot(LoadAvg=3)], job("LoadAvg < 1"), Reason.MACHINES_BUSY),
    "a job that lowers its sights": ([slot()], job(f"HasSSD || time() > {NOW + 60}"), Reason.UNKNOWN),
    "a job that wants leftovers": ([slot()], job("TARGET.Cpus < 3"), Reason.UNKNOWN),
    "a slot that hides its size": ([slot(Cpus=0, TotalSlotCpus=None)], job(), Reason.UNKNOWN),
    "a static slot whose job has filled the disk": (
        [slot(PartitionableSlot=None, State='"Claimed"', Disk=10, TotalSlotDisk=9000)],
        job("TARGET.Disk >= RequestDisk", RequestDisk=5000),
        Reason.MACHINES_BUSY,
    ),
    "a broken static slot": (
        [slot(PartitionableSlot=None, Requirements='"disk failed"', Cpus=0, Memory=0)],
        job(),
        Reason.MACHINES_BUSY,
    ),
    "it runs all the virtual machines that it may": (
        [slot(VM_AvailNum=0, VM_Memory=0)],
        job("TARGET.VM_AvailNum > 0 && TARGET.VM_Memory >= 512"),
        Reason.MACHINES_BUSY,
    ),
    "a job for a claim that its schedd holds": ([slot()], job("TARGET.OCU =?= true"), Reason.UNKNOWN),
    "a job that preempts one group": ([slot()], job('TARGET.AccountingGroup == "cms"'), Reason.MACHINES_BUSY),
    "a policy on the user's usage": ([slot(START="SubmitterUserPrio < 9")], job(), Reason.UNKNOWN),
    "its GPU is in use": (
        [
            slot(GPUs=0, TotalSlotGPUs=1, AvailableGPUs="{}"),
            {"Name": '"slot1_1@node0"', "DynamicSlot": "true", "AvailableGPUs": "{ GPUs_a }", "GPUs_a": GPU},
        ],
        WANTS_GPU,
        Reason.MACHINES_BUSY,
    ),
    "its GPU's slot is unheard of": (
        [slot(GPUs=0, TotalSlotGPUs=1, AvailableGPUs="{}")],
        WANTS_GPU,
        Reason.UNKNOWN,
    ),
}


@pytest.mark.parametrize(("slots", "waiting", "reason"), NOT_HOPELESS.values(), ids=NOT_HOPELESS)
def test_a_machine_that_may_take_the_job_later_keeps_it_from_being_unrunnable(slots, waiting, reason):
    matcher, text = matcher_of(slots), text_ad(ad(waiting))
    assert matcher.reason(text) is reason
    assert explain(matcher, text, reason)[0]


@pytest.mark.parametrize(
    ("start", "said"),
    [("Rung > 900", "fails for every job"), ("TARGET.Rung > MY.Rung", "The job has no Rung")],
)
def test_the_job_is_blamed_only_for_what_a_start_reads_of_it(start, said):
    matcher = matcher_of([slot(START=start, Rung=3), slot(1, Cpus=1, TotalSlotCpus=1)])
    text = text_ad(ad(job(RequestCpus=2)))
    assert matcher.reason(text) is Reason.MACHINES_REFUSE
    assert said in " ".join(explain(matcher, text, Reason.MACHINES_REFUSE)[0])


@pytest.mark.parametrize(
    ("consumed", "reason"),
    [
        ("1024", Reason.UNKNOWN),
        ("min({ target.RequestMemory,4096 })", Reason.UNKNOWN),
        ("quantize(target.RequestMemory,{ 128 })", Reason.NO_MACHINE_MEMORY),
    ],
)
def test_a_consumption_policy_may_take_less_than_the_job_asks_for(consumed, reason):
    limits = (
        "ifThenElse(TARGET._cp_orig_RequestMemory isnt undefined,"
        "TARGET.RequestMemory <= MY.Memory,MY.ConsumptionMemory <= MY.Memory)"
    )
    matcher = matcher_of([slot(ConsumptionMemory=consumed, WithinResourceLimits=limits)])
    assert matcher.reason(text_ad(ad(job(RequestMemory=9000)))) is reason


@pytest.mark.parametrize(
    ("group", "reason"), [("cms", Reason.MACHINES_BUSY), ("atlas", Reason.MACHINES_REFUSE)]
)
def test_start_reads_the_waiting_jobs_group_and_not_the_running_ones(group, reason):
    claimed = slot(
        PartitionableSlot=None, State='"Claimed"', AccountingGroup='"cms.bob@pool"',
        START='regexp("^cms[.]alice", AccountingGroup)',
    )  # fmt: skip
    assert matcher_of([claimed]).reason(text_ad(ad(job(AccountingGroup=f'"{group}.alice"')))) is reason


@pytest.mark.parametrize(
    ("needed", "has"),
    [
        ("TARGET.HasDocker", {"HasDocker": "true"}),
        ('TARGET.Arch == "X86_64"', {"Arch": '"X86_64"'}),
        (
            'stringListIMember("osdf",TARGET.HasFileTransferPluginMethods)',
            {"HasFileTransferPluginMethods": '"osdf"'},
        ),
    ],
)
def test_the_advice_keeps_what_the_job_cannot_run_without(needed, has):
    text, larger = text_ad(ad(job(needed, RequestCpus=16))), slot(1, Cpus=16, TotalSlotCpus=16)
    assert advise(matcher_of([slot(**has), larger]), text).edits == {"RequestCpus": "8"}
    assert advise(matcher_of([larger]), text) is None


def test_the_advice_allows_for_a_slot_that_rounds_requests_up():
    rounding = slot(
        Memory=5000, TotalSlotMemory=5000, ConsumptionMemory="quantize(target.RequestMemory,{ 128 })",
        WithinResourceLimits="MY.ConsumptionMemory <= MY.Memory",
    )  # fmt: skip
    advice = advise(matcher_of([rounding]), text_ad(ad(job(RequestMemory=9000))))
    assert advice.edits == {"RequestMemory": "4096"}
