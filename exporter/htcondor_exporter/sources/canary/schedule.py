"""Chooses the next machine to send a canary job to, and remembers each machine's last result."""

from collections.abc import Collection, Iterable

import msgspec

from htcondor_exporter.sources.canary.needs import Ending, Mode, Result, Target, Verdict

_REST = 6
_REST_WHEN_FAILING = 3
# Most likely the folder is not shared with that machine, and every try would be one more hold.
_REST_WHEN_UNREACHABLE = 180
_FAILURE_LIFETIME = 1800
_MEMORY_OF_THE_UNLISTED = 7 * 24 * 3600


class _Standing(msgspec.Struct, array_like=True):
    target: Target
    tried_at: float = 0
    rest: int = _REST
    verdict: Verdict | None = None

    @property
    def is_failing(self) -> bool:
        return self.verdict is not None and not self.verdict.passed


class CanarySchedule:
    def __init__(self, turn: float, checkpoint: bytes | None = None) -> None:
        """`turn` is the time from one submission to the next."""
        try:
            saved = msgspec.json.decode(checkpoint or b"[]", type=list[_Standing])
        except msgspec.DecodeError:
            saved = []
        self._standings = {standing.target: standing for standing in saved}
        self._listed: list[_Standing] = []
        self._turn = turn
        self._last_was_retry = False

    def checkpoint(self) -> bytes:
        return msgspec.json.encode([each for each in self._standings.values() if each.tried_at])

    def verdicts(self) -> dict[Target, Verdict | None]:
        return {standing.target: standing.verdict for standing in self._listed}

    def update(self, targets: Iterable[Target], now: float) -> None:
        """A machine that is missing for a while keeps its place, so that a reboot does not jump the line."""
        self._listed = [self._standings.get(target) or _Standing(target) for target in sorted(targets)]
        known = (each for each in self._standings.values() if now - each.tried_at < _MEMORY_OF_THE_UNLISTED)
        self._standings = {each.target: each for each in (*known, *self._listed)}
        for standing in self._listed:
            if standing.verdict and standing.is_failing and now - standing.verdict.time > _FAILURE_LIFETIME:
                standing.verdict = None

    def choose(self, busy: Collection[Target], now: float) -> Target | None:
        """Failing machines get every other turn, so that they cannot starve the rest."""
        due = [
            each
            for each in self._listed
            # A clock that was set back must not stop the canary.
            if each.target not in busy and abs(now - each.tried_at) >= (each.rest - 0.5) * self._turn
        ]
        preferred = [each for each in due if each.is_failing != self._last_was_retry]
        chosen = min(preferred or due, key=lambda each: each.tried_at, default=None)
        return chosen.target if chosen else None

    def note_submission(self, target: Target, now: float) -> None:
        standing = self._standings[target]
        standing.tried_at, self._last_was_retry = now, standing.is_failing

    def note(self, ending: Ending, now: float) -> None:
        standing = self._standings.setdefault(ending.target, _Standing(ending.target, now))
        if ending.result.is_verdict:
            standing.verdict = Verdict(ending.result is Result.SUCCESS, int(now))
        if standing.is_failing:
            standing.rest = _REST_WHEN_FAILING
        elif ending.result is Result.HELD and ending.target.mode is Mode.SHARED_FS:
            standing.rest = _REST_WHEN_UNREACHABLE
        else:
            standing.rest = _REST
