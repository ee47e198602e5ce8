"""`make break`: asks the running demo for a fault, through a file in its pool's folder."""

import contextlib
import sys
from pathlib import Path

from lab import faults
from lab.service import Service

_REQUEST = "demo-fault"
_NONE = "none"
FAULTS = {
    fault.__name__: fault
    for fault in (
        *(faults.failing_hook, faults.hung_hook, faults.hung_startd),
        *(faults.late_shadows, faults.no_shadows, faults.many_descriptors),
        *(faults.killed_dagman, faults.mute_machine, faults.black_hole, faults.held_jobs),
        *(faults.log_storm, faults.no_jobs_allowed, faults.negotiator_off, faults.hung_collector),
    )
}


class Breaker(Service):
    """The demo's side. One fault is in force at a time."""

    def __init__(self, pool):
        self.fault = None
        self._pool = pool
        self._request = pool.folder / _REQUEST
        self._repair = contextlib.ExitStack()

    def start(self):
        self._request.write_text(_NONE)
        return self

    def obey(self):
        name = self._request.read_text()
        if (wanted := FAULTS.get(name)) is self.fault:
            return
        if self.fault:
            self._repair.close()
            print(f"\nRepaired {self.fault.__name__}.")
        self.fault = wanted
        if wanted:
            self._repair.enter_context(wanted(self._pool))
            print(f"\nBroke the pool: {_meaning(wanted)}")
            print("The status page names it first, and its alert is due in 5 to 10 minutes at most.")

    def close(self):
        # The pool is about to go: an exception makes a fault end its helpers and skip the repair.
        self._repair.__exit__(GeneratorExit, GeneratorExit(), None)


def _meaning(fault):
    return fault.__doc__.partition(" Needs ")[0]


def main(name, pool):
    if name not in (*FAULTS, _NONE):
        choices = {name: _meaning(fault) for name, fault in FAULTS.items()} | {_NONE: "Repairs the pool."}
        menu = "\n".join(f"make break FAULT={name:18}{meaning}" for name, meaning in choices.items())
        return f"There is no fault {name}.\n{menu}" if name else print(menu)
    requests = list(Path(pool).glob(_REQUEST) if pool else Path("/tmp").glob(f"lab-pool-*/{_REQUEST}"))
    if not requests:
        return "No demo pool runs. Start one with `make demo`."
    if len(requests) > 1:
        return f"Several demos run. Choose one: {' or '.join(f'POOL={each.parent}' for each in requests)}"
    draft = requests[0].with_suffix(".new")
    try:
        draft.write_text(name)
        draft.replace(requests[0])
    except PermissionError:
        return "The demo is another user's."
    return print("Asked. Watch the status page and the demo's terminal.")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
