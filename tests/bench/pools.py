"""The pools that the rows measure, each with the true totals of its load."""

from collections import Counter
from contextlib import ExitStack

from lab import NEWEST, Pool, load_jobs, load_slots

# No negotiator runs, and the one real startd is quiet, so that the daemons work only for who asks them.
_QUIET = """
CLASSAD_LIFETIME = 86400
MAX_JOBS_PER_OWNER = 10000000
UPDATE_INTERVAL = 300
SCHEDD_MIN_INTERVAL = 5
"""
OWN_CPUS, OWN_MIB = 8, 8192


def _load_both(pool, count):
    return load_slots(pool, count) | load_jobs(pool, count)


class Pools(ExitStack):
    """Each is filled when a row first asks for it, and kept for the rows that follow."""

    def __init__(self):
        super().__init__()
        self._filled = {}

    def with_slots(self, count):
        return self._pool("MASTER COLLECTOR STARTD", load_slots, count)

    def with_jobs(self, count):
        return self._pool("MASTER COLLECTOR SCHEDD", load_jobs, count)

    def with_slots_and_jobs(self, count):
        return self._pool("MASTER COLLECTOR SCHEDD STARTD", _load_both, count)

    def _pool(self, daemons, load, count):
        if (load, count) not in self._filled:
            pool = self.enter_context(Pool(NEWEST, f"{_QUIET}DAEMON_LIST = {daemons}"))
            truth = {name: Counter(counts) for name, counts in load(pool, count).items()}
            self._filled[load, count] = pool, truth
        return self._filled[load, count]
