"""Runs the rows, each at a tenth of its size and in full, and prints their tables. A miss is a failure."""

import argparse
import compileall
import importlib
import os
import pkgutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import bench
from bench.pools import Pools
from lab import UnavailableError
from lab.machine import CHECKOUT

_MODULES = {
    found.name: importlib.import_module(f"bench.{found.name}")
    for found in pkgutil.iter_modules(bench.__path__)
    if found.name != "__main__"
}
# A row is a module with SIZE, UNIT and measure(pools, size). With MOSTLY_WAITS, both sizes run at once.
_ROWS = {name: module for name, module in _MODULES.items() if hasattr(module, "SIZE")}


def run(name, pools, *, tenth_only=False):
    """Returns the targets that were missed."""
    row, missed = _ROWS[name], []
    sizes = [row.SIZE // 10] if tenth_only else [row.SIZE // 10, row.SIZE]
    with ThreadPoolExecutor() as threads:
        each_size = threads.map if getattr(row, "MOSTLY_WAITS", False) else map
        columns = list(each_size(partial(row.measure, pools), sizes))
    lines = [[name, *(f"{size:,} {row.UNIT}" for size in sizes), "Target"], ["---"] * (len(sizes) + 2)]
    for figures in zip(*columns, strict=True):
        checks = {} if tenth_only else _checks(*figures)
        missed += [f"{name}: {figures[0].name}: {target}" for target, met in checks.items() if not met]
        verdict = "; ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in checks.items())
        lines.append([figures[0].name, *(_rounded(each.value) for each in figures), verdict])
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    print(f"{row.__doc__} Load average: {os.getloadavg()[0]:.1f}.\n\n{table}\n", flush=True)
    return missed


def _checks(tenth, full):
    checks = {}
    if full.at_most is not None:
        checks[f"at most {full.at_most}"] = full.value <= full.at_most
    if full.at_least is not None:
        checks[f"at least {full.at_least}"] = full.value >= full.at_least
    if full.growth is not None:
        checks[f"at most {full.growth} times the tenth"] = full.value <= full.growth * tenth.value
    return checks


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
    # As every installer does. The user that the exporter runs as could not keep what it compiles.
    compileall.compile_dir(CHECKOUT / "exporter", quiet=1)
    try:
        with Pools() as pools:
            names = arguments.rows or _ROWS
            missed = [each for name in names for each in run(name, pools, tenth_only=arguments.tenth)]
    except UnavailableError as error:
        sys.exit(f"bench: {error}")
    if missed:
        sys.exit("\n".join(["bench: these targets were missed:", *missed]))


if __name__ == "__main__":
    main()
