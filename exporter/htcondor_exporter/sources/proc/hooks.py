"""The hooks that the configuration names: whether HTCondor could run them, and which of them a process is."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress

from htcondor_exporter.sources.knobs import HOOK_KINDS
from htcondor_exporter.sources.layout import Layout
from htcondor_exporter.sources.processes import Hook

# One script often serves several hooks, which then differ only in the argument that HTCondor adds.
_KIND_BY_ARGUMENT = {
    "accept": "reply_fetch",
    "reject": "reply_fetch",
    "exit": "job_exit",
    "remove": "job_exit",
    "hold": "job_exit",
    "evict": "job_exit",
}


def configured_hooks(layout: Layout) -> Iterator[Hook]:
    named = {item: None for local in layout.daemons for item in local.settings.items() if "_HOOK_" in item[0]}
    for knob, path in named:
        kind = knob.rpartition("_HOOK_")[2].lower()
        try:
            yield Hook(kind, knob, path, _problem(path))
        except PermissionError:
            yield Hook(kind, knob, path, checked=False)


def hook_run_as(arguments: Sequence[str], runner: str, hooks: Sequence[Hook]) -> Hook | None:
    """The hook that a child of the subsystem `runner` is, if any. A script's path follows its interpreter."""
    kinds = HOOK_KINDS.get(runner, ())
    candidates = [hook for hook in hooks if hook.path in arguments[:3] and hook.kind.upper() in kinds]
    hinted = _KIND_BY_ARGUMENT.get(arguments[-1])
    return min(
        candidates,
        key=lambda hook: (
            hook.kind != hinted,
            hook.kind in _KIND_BY_ARGUMENT.values(),
            kinds.index(hook.kind.upper()),
        ),
        default=None,
    )


def _problem(path: str) -> str | None:
    try:
        mode = os.stat(path).st_mode
    except PermissionError:
        raise
    except OSError as error:
        return (error.strerror or "not found").lower()
    if mode & stat.S_IWOTH:
        return "world-writable"
    if not stat.S_ISREG(mode) or not mode & (stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH):
        return "not executable"
    if os.stat(os.path.dirname(path) or ".").st_mode & stat.S_IWOTH:
        return "in a world-writable folder"
    with suppress(OSError), open(path, "rb") as script:
        first_line = script.readline(256).removesuffix(b"\n")
        interpreter = first_line[2:].replace(b"\t", b" ").strip(b" ").partition(b" ")[0]
        if first_line.startswith(b"#!") and _is_absent(interpreter):
            return "its #! line names no program"
    return None


def _is_absent(path: bytes) -> bool:
    try:
        os.stat(path)
    except (FileNotFoundError, ValueError):
        return True
    return False
