from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from htcondor_exporter.collectors.shadows.run_sampler import RunSampler

TIMES = st.integers(0, 20_000)


@settings(derandomize=True, max_examples=300)
@given(
    runs=st.lists(st.tuples(TIMES, st.integers(0, 100) | TIMES), max_size=20),
    polls=st.sets(TIMES, max_size=30),
    history_lag=st.integers(0, 3000),
)
def test_each_run_is_sampled_once_whenever_it_is_seen(runs, polls, history_lag):
    sampler, sampled = RunSampler(), Counter()
    read = [(start + length + history_lag, 0, run) for run, (start, length) in enumerate(runs)]
    for now, is_poll, ended in sorted(read + [(now, 1, None) for now in polls]):
        if is_poll:
            for run, (start, length) in enumerate(runs):
                if sampler.poll_from <= start <= now <= start + length:
                    sampled[run] += sampler.is_new(str(run), start)
            sampler.settle(now, history_read_to=now - history_lag)
        else:
            sampled[ended] += sampler.is_new(str(ended), runs[ended][0], ended_at=sum(runs[ended]))
    assert sampled == dict.fromkeys(range(len(runs)), 1)


def test_the_memory_does_not_grow_with_the_running_jobs():
    sampler = RunSampler()
    for now in range(0, 30_000, 30):
        assert sampler.is_new(str(now), now)
        sampler.settle(now, history_read_to=now - 1)
    assert len(sampler.from_queue) == 4
