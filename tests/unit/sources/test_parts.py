import classad2

from htcondor_exporter.formats.tabulate import matching
from htcondor_exporter.sources.bindings.parts import PartedFetcher


def test_each_slot_comes_once_whatever_its_start_time_and_a_small_pool_is_then_asked_whole():
    times = [*range(1_800_000_000, 1_800_000_008), -5, 1.5, '"soon"', "undefined", "error"]
    slots = [classad2.ClassAd(f"[N = {n}; DaemonStartTime = {time}]") for n, time in enumerate(times)]
    replies = []

    def fetch(constraint):
        replies.append(list(matching(slots, constraint)))
        return replies[-1]

    fetcher = PartedFetcher()
    for _ in range(2):
        assert sorted(ad["N"] for ad in fetcher.ads(fetch, "N < 7 || N > 7")) == [*range(7), *range(8, 13)]
    assert list(map(len, replies)) == [7, 2, 2, 1, 12]
