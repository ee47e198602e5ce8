"""`make fuzz`: `python -m fuzz SECONDS [TARGET...]`. A file in place of SECONDS runs that one input again."""

import os
import subprocess
import sys
from pathlib import Path

import atheris

os.environ["CONDOR_CONFIG"] = os.devnull
with atheris.instrument_imports(include=["htcondor_exporter"]):
    from fuzz.targets import CHECKOUT, LONGEST, TARGETS

# Of the wall clock, for one input. It is meant for a hang: a busy machine must not pass for one.
_PATIENCE = 300


def fuzz(name, seconds):
    """Never returns. What is new stays in the corpus, so each run goes on from the last."""
    print(f"Fuzzing {name} for {seconds} s", flush=True)
    corpus = CHECKOUT / "build/fuzz" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name].seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", f"-max_len={LONGEST}", f"-timeout={_PATIENCE}"]
    output = [f"-artifact_prefix={corpus}-", "-verbosity=0", "-print_final_stats=1", "-print_funcs=0"]
    atheris.Setup([name, *limits, *output, str(corpus)], TARGETS[name].check)
    atheris.Fuzz()


def main(seconds, *names):
    if unknown := set(names) - TARGETS.keys():
        sys.exit(f"no target {unknown.pop()}; there are {', '.join(TARGETS)}")
    if not seconds.isdigit():
        TARGETS[names[0]].check(Path(seconds).read_bytes())
    elif len(names) == 1:
        fuzz(names[0], seconds)
    else:
        command = [sys.executable, "-m", "fuzz", seconds]
        if failed := [name for name in names or TARGETS if subprocess.run([*command, name]).returncode]:
            sys.exit(f"failed: {', '.join(failed)}; the inputs are in build/fuzz")


main(*sys.argv[1:])
