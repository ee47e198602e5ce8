"""A model-written week of a campus pool's epoch history, of which the report in the README is made.

PYTHONPATH=tests python -m lab.model_week > epoch_history
"""

import random
import sys
from typing import NamedTuple

from lab.run_records import download, epoch, quoted

MONDAY = 1_797_206_400
_HOUR, _DAY = 3600, 86_400
_MACHINES = 60
_BAD_MACHINE = 17
_OUTAGE = range(MONDAY + 3 * _DAY + 9 * _HOUR, MONDAY + 3 * _DAY + 15 * _HOUR)
_URL = "https://data.example.org/input"

_ENDINGS = {
    "success": {},
    "failed": {"ExitCode": 1},
    "over_limit": {"VacateReasonCode": 34, "VacateReasonSubCode": 102},
    "removed": {"VacateReasonCode": 1023},
    "transfer_failed": {"VacateReasonCode": 13},
    "evicted": {"VacateReasonCode": 1014},
    "lost": {"VacateReasonCode": 1008},
}


class _Work(NamedTuple):
    owner: str
    group: str
    program: str
    runs: int
    hours: float
    cores: int
    cpu_share: float
    gib: int
    peak_gib: float
    mishaps: dict[str, float]
    gpu_share: float | None = None


_WORK = (
    _Work("cosmo", "physics", "nbody", 420, 7, 8, 0.93, 16, 12, {"evicted": 0.1}),
    _Work("detector", "physics", "simulate", 2600, 2.5, 1, 0.96, 2, 1.6, {"failed": 0.02}),
    _Work("genomes", "biology", "assemble", 260, 5, 16, 0.12, 128, 21, {"failed": 0.22}),
    _Work("proteins", "biology", "dock", 1500, 1.5, 2, 0.85, 4, 3.9, {"over_limit": 0.3}),
    _Work("climate", "earth", "downscale", 380, 4, 4, 0.8, 32, 5, {"removed": 0.18}),
    _Work("vision", "computing", "train", 150, 6, 4, 0.6, 32, 24, {"failed": 0.08}, 0.82),
    _Work("language", "computing", "finetune", 90, 5, 4, 0.22, 64, 11, {"removed": 0.1}, 0.09),
)


def records():
    """In the order of their writing."""
    chance, written = random.Random(1), []
    for job, work in enumerate((each for each in _WORK for _ in range(each.runs)), start=1):
        (day,) = chance.choices(range(7), (8, 10, 11, 10, 9, 6, 5))
        ended = MONDAY + day * _DAY + chance.randrange(_DAY)
        written += [(ended, record) for record in _run(job, work, ended, chance)]
    return [record for _, record in sorted(written, key=lambda each: each[0])]


def _run(job, work, ended, chance):
    machine = chance.randrange(_MACHINES)
    odds = {"evicted": 0.02, "lost": 0.6 if machine == _BAD_MACHINE else 0.003} | work.mishaps
    (outcome,) = chance.choices([*odds, "success"], [*odds.values(), 1 - sum(odds.values())])
    seconds = int(work.hours * _HOUR * chance.uniform(0.5, 1.5))
    if ended in _OUTAGE:
        outcome, seconds = "transfer_failed", 900
    yield download(
        _URL, work.owner, ended, "connection timed out" if ended in _OUTAGE else None, size=3 << 27
    )
    start, has_gpu = ended - seconds, work.gpu_share is not None
    yield epoch(
        job,
        seconds,
        start,
        work.owner,
        User=quoted(f"{work.owner}@example.org"),
        AccountingGroup=quoted(f"{work.group}.{work.owner}"),
        Cmd=quoted(work.program),
        RemoteHost=quoted(f"slot1_1@node{machine:02}.example.org"),
        QDate=start - int(chance.lognormvariate(8.3 if has_gpu else 5.5, 1.2)),
        RequestCpus=work.cores,
        CpusProvisioned=work.cores,
        RemoteUserCpu=work.cores * seconds * work.cpu_share,
        RequestMemory=work.gib * 1024,
        MemoryProvisioned=work.gib * 1024,
        ResidentSetSize=int(work.peak_gib * chance.uniform(0.7, 1) * 2**20),
        GPUsProvisioned=2 * has_gpu,
        GPUsAverageUsage=2 * work.gpu_share if has_gpu else None,
        VacateReason=quoted(f"Failed using protocol https. ( URL file = {_URL} )")
        if ended in _OUTAGE
        else None,
        **_ENDINGS[outcome],
    )


if __name__ == "__main__":
    sys.stdout.writelines(records())
