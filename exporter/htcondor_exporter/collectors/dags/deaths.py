"""Joins SchedLog's word that a job died with that job's ad, whichever of the two comes first.

The line does not say that the job is a DAGMan, and a user can forge it. The ad has only the last death.
"""

from collections.abc import Iterator

import msgspec

from htcondor_exporter.formats.reader import Position
from htcondor_exporter.model.memory import trim
from htcondor_exporter.model.metrics import UNKNOWN

_MOST_JOBS = 2000
_MOST_CLAIMS_OF_A_JOB = 100
_SIGNALS = frozenset(map(str, range(1, 65)))
# Ample time for a job that has left the queue to show in history.
_PATIENCE = 300


class LoggedDeath(msgspec.Struct, array_like=True):
    """What a line of the log says."""

    schedd: str
    signal: str
    time: float | None
    place: Position
    heard_at: float


class DagmanAd(msgspec.Struct, array_like=True):
    """The ad of a DAGMan that has died at least once."""

    submitted: float | None
    """A schedd whose queue was wiped gives out the same ids again."""
    last_signal: str
    most_deaths: int
    """Its runs that have ended, unless the ad shows that they ended otherwise."""
    names: dict[str, str]
    counted: int = 0
    counted_pids: list[str] = []


class DagmanDeaths(msgspec.Struct):
    claims: dict[str, dict[str, LoggedDeath]] = {}
    """By job and pid."""
    witnesses: dict[str, dict[str, DagmanAd]] = {}
    """By job and schedd."""

    def hear(self, job: str, pid: str, claim: LoggedDeath) -> None:
        if claim.signal in _SIGNALS:
            claims = self.claims.setdefault(job, {})
            claims.setdefault(pid, claim)
            trim(claims, _MOST_CLAIMS_OF_A_JOB)
            trim(self.claims, _MOST_JOBS)

    def examine(self, schedd: str, job: str, witness: DagmanAd) -> None:
        witnesses = self.witnesses[job] = self.witnesses.pop(job, {})
        if (known := witnesses.get(schedd)) and known.submitted == witness.submitted:
            witness.counted, witness.counted_pids = known.counted, known.counted_pids
        witnesses[schedd] = witness
        trim(self.witnesses, _MOST_JOBS)

    def confirm(self, job: str) -> Iterator[tuple[LoggedDeath, DagmanAd]]:
        """The deaths that are now certain, each once."""
        claims = self.claims.get(job, {})
        for schedd, witness in self.witnesses.get(job, {}).items():
            its_own = [(pid, claim) for pid, claim in claims.items() if claim.schedd in (schedd, UNKNOWN)]
            # The ad has only the last signal, which vouches for the deaths before it.
            while its_own and its_own[-1][1].signal != witness.last_signal:
                its_own.pop()
            for pid, claim in reversed(its_own):
                if pid in witness.counted_pids:
                    del claims[pid]
                elif witness.counted < witness.most_deaths:
                    del claims[pid]
                    witness.counted += 1
                    witness.counted_pids = [*witness.counted_pids, pid][-_MOST_CLAIMS_OF_A_JOB:]
                    yield claim, witness
        if not claims:
            self.claims.pop(job, None)

    def dismiss_unconfirmed(self, schedd: str, now: float) -> None:
        """Call it when the queue has answered: while a schedd is silent, its claims wait."""
        for job, claims in list(self.claims.items()):
            for pid, claim in list(claims.items()):
                if claim.schedd in (schedd, UNKNOWN) and now - claim.heard_at > _PATIENCE:
                    del claims[pid]
            if not claims:
                del self.claims[job]
