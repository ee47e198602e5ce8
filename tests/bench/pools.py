"""The varied pool that the rows measure, with the true totals of its load."""

from collections import Counter
from contextlib import ExitStack

from lab import NEWEST, Pool
from lab.varied import load_varied_jobs, load_varied_slots

# No negotiator runs, and the one real startd is quiet, so that the daemons work only for who asks them.
QUIET = """
DAEMON_LIST = MASTER COLLECTOR SCHEDD STARTD
CLASSAD_LIFETIME = 86400
MAX_JOBS_PER_OWNER = 10000000
UPDATE_INTERVAL = 300
SCHEDD_MIN_INTERVAL = 5
"""
OWN_CPUS, OWN_MIB = 8, 8192


class Pools(ExitStack):
    """Each is filled when a row first asks for it, and kept for the rows that follow."""

    def __init__(self):
        super().__init__()
        self._filled = {}

    def varied(self, count):
        """A pool with that many slots and as many jobs, and its true totals."""
        if count not in self._filled:
            pool = self.enter_context(Pool(NEWEST, QUIET))
            truth = load_varied_jobs(pool, count) | load_varied_slots(pool, count)
            self._filled[count] = pool, {name: Counter(counts) for name, counts in truth.items()}
        return self._filled[count]
