"""Series and memory by pool size, for docs/large-sites.md: `python -m lab.sizing SLOTS JOBS`."""

import re
import sys
from contextlib import closing
from pathlib import Path

from lab import NEWEST, Exporter, Pool, load_jobs, load_slots, wait_until

_ROUNDS = 3
_CONFIG = "CLASSAD_LIFETIME = 86400\nMAX_JOBS_PER_OWNER = 10000000"


def _mib(pids, file, field):
    texts = (Path(f"/proc/{pid}/{file}").read_text() for pid in pids)
    return round(
        sum(int(re.search(rf"^{field}: +(\d+)", text.expandtabs(), re.MULTILINE)[1]) for text in texts) / 1024
    )


def measure(slots, jobs):
    with Pool(NEWEST, _CONFIG) as pool:
        load_slots(pool, slots)
        load_jobs(pool, jobs)
        with closing(Exporter(pool, "--collect.timeout=5m", interval="30s")) as exporter:
            exporter.start(wait=False)
            ends = set()

            def rounds():
                if exporter.get("/-/ready")[0] == 200:
                    metric = "htcondor_scrape_collector_last_success_timestamp_seconds"
                    ends.add(exporter.scrape().value(metric, collector="slots"))
                return len(ends - {None})

            wait_until(rounds, lambda count: count > _ROUNDS, timeout=1800, interval=10)
            page, pids = exporter.scrape(), [exporter.pid, *exporter.workers()]
            return {
                "slots": page.sum("htcondor_slots"),
                "machines": page.sum("htcondor_machines"),
                "jobs": page.sum("htcondor_jobs"),
                "series": len(page.samples),
                "page, kB": len(page.text) // 1000,
                "processes": len(pids),
                "PSS, MiB": _mib(pids, "smaps_rollup", "Pss"),
                "sum of peak RSS, MiB": _mib(pids, "status", "VmHWM"),
            }


if __name__ == "__main__":
    for name, value in measure(*map(int, sys.argv[1:])).items():
        print(f"{name}: {value:.0f}")
