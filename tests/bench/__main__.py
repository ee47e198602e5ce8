"""Run the rows, each at a tenth of its size and in full, and print a Markdown table for each."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench import idle, jobs, logs, schedd, scrape, sizing, slots
from bench.pools import Pools
from lab import UnavailableError

_ROWS = {
    row.__name__.removeprefix("bench."): row for row in (slots, jobs, logs, scrape, schedd, idle, sizing)
}
_MOSTLY_WAITING = (schedd, idle)


def run(name, pools, *, tenth_only=False):
    row = _ROWS[name]
    sizes = [row.SIZE // 10] if tenth_only else [row.SIZE // 10, row.SIZE]
    with ThreadPoolExecutor() as threads:
        columns = list((threads.map if row in _MOSTLY_WAITING else map)(partial(row.measure, pools), sizes))
    lines = [[name, *(f"{size:,} {row.UNIT}" for size in sizes), "Target"], ["---"] * (len(sizes) + 2)]
    for figures in zip(*columns, strict=True):
        verdict = "" if tenth_only else _verdict(*figures)
        lines.append([figures[0].name, *(_rounded(each.value) for each in figures), verdict])
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    print(f"{row.__doc__} Load average: {os.getloadavg()[0]:.1f}.\n\n{table}\n", flush=True)


def _verdict(tenth, full):
    checks = {}
    if full.at_most is not None:
        checks[f"at most {full.at_most}"] = full.value <= full.at_most
    if full.at_least is not None:
        checks[f"at least {full.at_least}"] = full.value >= full.at_least
    if full.growth is not None:
        checks[f"at most {full.growth} times the tenth"] = full.value <= full.growth * tenth.value
    return "; ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in checks.items())


def _rounded(value):
    return f"{float(f'{value:.3g}'):,.10g}"


def main():
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(_ROWS)}; all by default")
    parser.add_argument("--tenth", action="store_true", help="only at a tenth of the size")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in _ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(_ROWS)}")
    os.umask(0o022)
    try:
        with Pools() as pools:
            for name in arguments.rows or _ROWS:
                run(name, pools, tenth_only=arguments.tenth)
    except UnavailableError as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
