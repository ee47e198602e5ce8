"""mtail, with a program made from the most common messages of the exporter's catalog.

It is spared the rest of the catalog, and the search for unknown errors.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from htcondor_exporter.formats.catalog import COMMON
from htcondor_exporter.formats.stamps import without_names
from lab import Page, UnavailableError

_MTAIL = Path(sys.executable).with_name("mtail")
# Only the header that these logs have, where the exporter looks for every form.
_STAMP = r"\d\d/\d\d/\d\d \d\d:\d\d:\d\d (?:\(pid:\d+\) )?"
_PREFIXES = {"ShadowLog": r"(?:\([\d.?]+\) \(\d+\): )?"}


def count(paths):
    """Its CPU seconds over the logs, and its page of `lines{log}` and `events{log,event}`."""
    if not _MTAIL.exists():
        raise UnavailableError(f"there is no {_MTAIL}: `make bench` puts it there")
    folder = paths[0].parent
    program, output = folder / "catalog.mtail", folder / "mtail.out"
    sections = ["counter lines by log", "counter events by log, event", *map(_section, paths)]
    program.write_text("\n".join(sections) + "\n")
    flags = [
        "-one_shot",
        "-one_shot_format=prometheus",
        "-address=127.0.0.1",
        "-port=0",
        f"-log_dir={folder}",
    ]
    with output.open("w") as file:
        command = [_MTAIL, *flags, f"-progs={program}", *(f"-logs={path}" for path in paths)]
        # On one thread it spends a quarter less CPU than when it hands each line to another.
        process = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | {"GOMAXPROCS": "1"})
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, output.read_text()
    samples = re.findall(r"^(?:lines|events)\{.*\n", output.read_text(), re.MULTILINE)
    return usage.ru_utime + usage.ru_stime, Page("".join(samples))


def _section(path):
    """To spare mtail work, the header is matched once, and a line stops at its first message."""
    log = path.name
    headed, bare = [], []
    for message in (each for each in COMMON if not each.logs or log in each.logs):
        action = f'{{\nevents["{log}"]["{message.event}"]++\nstop\n}}'
        for wording in message.wordings:
            if wording.bare:
                bare.append(f"{_literal(wording.pattern)} {action}")
            else:
                headed.append(f"$message =~ {_literal(wording.pattern)} {action}")
    header = _literal(rf"{_STAMP}{_PREFIXES.get(log, '')}\s*").removesuffix("/")
    lines = [f'getfilename() == "{path}" {{', f'lines["{log}"]++', f"{header}(?P<message>.*)/ {{"]
    return "\n".join([*lines, *headed, "stop", "}", *bare, "stop", "}"])


def _literal(pattern):
    """Go has no look-ahead, which no line here needs, and is slow with long counted repeats."""
    plain = re.sub(r"\(\?[=!][^()]*\)", "", without_names(pattern))
    plain = re.sub(r"\{([01]),\d{2,}\}\+?", lambda repeat: "*+"[int(repeat[1])], plain)
    plain = plain.replace("++", "+").replace("(?:|.+?)", ".*?")
    return "/^" + plain.replace("/", r"\/") + "/"
