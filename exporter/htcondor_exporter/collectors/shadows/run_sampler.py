"""Sampling each run once, though queue polls and the epoch history may both show it, days apart.

A run that began before a poll was either in that poll or had ended, and so was in the epoch history.
Once both have been read, every earlier run is settled, and only the ids of later ones need be kept.
"""

import msgspec

# A shadow takes a moment to tell the schedd what it has done.
_SLACK = 60
_LONGEST_LAG = 3600


class RunSampler(msgspec.Struct):
    """All times are on the schedd's clock."""

    settled_before: float = 0
    polled_at: float = 0
    unsettled_poll: float = 0
    """The poll that the history must be read up to next."""
    from_queue: dict[str, float] = {}
    """When each reached the moment that is sampled."""
    from_history: dict[str, float] = {}
    """When each ended, oldest first."""

    @property
    def poll_from(self) -> float:
        return max(self.settled_before, self.polled_at - _SLACK)

    def is_new(self, run: str, moment: float, *, ended_at: float | None = None) -> bool:
        """True only the first time."""
        if moment < self.settled_before or run in self.from_queue or run in self.from_history:
            return False
        if ended_at is None:
            self.from_queue[run] = moment
            return True
        self.from_history[run] = ended_at
        while self.from_history[oldest := next(iter(self.from_history))] < ended_at - _LONGEST_LAG:
            del self.from_history[oldest]
        return True

    def start_over(self, now: float) -> None:
        """The clock was set back to `now`. What is known of runs that seem to lie ahead stays known."""
        self.settled_before = self.polled_at = self.unsettled_poll = now

    def settle(self, polled_at: float, history_read_to: float) -> None:
        self.polled_at = polled_at
        for poll in (self.unsettled_poll, polled_at):
            # A history that cannot be read must not make the memory grow for ever.
            if max(history_read_to, polled_at - _LONGEST_LAG) >= poll:
                self.settled_before = max(self.settled_before, poll - _SLACK)
                self.unsettled_poll = polled_at
        self.from_queue = {run: at for run, at in self.from_queue.items() if at >= self.settled_before}
        self.from_history = {run: at for run, at in self.from_history.items() if at >= self.settled_before}
