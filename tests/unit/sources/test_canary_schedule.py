"""Whose turn it is, with a turn of 20 s and canaries that end at once."""

from collections import Counter

from htcondor_exporter.sources.canary.needs import Ending, Mode, Result, Target
from htcondor_exporter.sources.canary.schedule import CanarySchedule

TURN, START = 20, 1_800_000_000


def targets(machines):
    return [Target(f"m{number:03}", mode) for number in range(machines) for mode in Mode]


def play(rota, listed, turns, result_of=lambda _: Result.SUCCESS):
    tried = []
    for now in (START + turn * TURN for turn in turns):
        rota.update(listed, now)
        if target := rota.choose((), now):
            rota.note_submission(target, now)
            rota.note(Ending(target, result_of(target)), now)
            tried.append(target)
    return tried


def test_each_has_its_turn_across_a_restart():
    rota, listed = CanarySchedule(TURN), targets(50)
    tried = play(rota, listed, range(30))
    tried += play(CanarySchedule(TURN, rota.checkpoint()), listed, range(30, 100))
    assert Counter(tried) == Counter(listed)


def test_a_small_pool_is_not_pestered():
    assert len(play(CanarySchedule(TURN), targets(1), range(60))) == 20


def test_a_failing_machine_of_many_is_tried_every_minute():
    listed = targets(100)
    tried = play(
        CanarySchedule(TURN), listed, range(30), lambda t: Result.SIGNAL if t == listed[1] else Result.SUCCESS
    )
    assert tried.count(listed[1]) == 10


def test_failing_machines_do_not_starve_the_rest():
    listed = targets(50)
    assert set(play(CanarySchedule(TURN), listed, range(200), lambda _: Result.EMPTY_OUTPUT)) == set(listed)


def test_no_verdict_changes_nothing_until_a_failure_is_old():
    rota, (good, bad) = CanarySchedule(TURN), targets(1)
    play(rota, [good, bad], range(2), lambda t: Result.SUCCESS if t == good else Result.EXIT_NONZERO)
    before = rota.verdicts()
    assert (before[good].passed, before[bad].passed) == (True, False)
    play(rota, [good, bad], range(2, 80), lambda _: Result.NOT_RUN)
    assert rota.verdicts() == before
    play(rota, [good, bad], range(80, 100), lambda _: Result.NOT_RUN)
    assert rota.verdicts() == {good: before[good], bad: None}


def test_a_folder_that_is_not_shared_costs_one_hold_an_hour():
    shared = [Target("m", Mode.SHARED_FS)]
    assert len(play(CanarySchedule(TURN), shared, range(360), lambda _: Result.HELD)) == 2
