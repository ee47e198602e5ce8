"""Writes the reference pages: `python -m htcondor_exporter.cli.reference DIR`."""

import sys
from pathlib import Path

from htcondor_exporter.assets.reference import pages

if __name__ == "__main__":
    for name, text in pages().items():
        (Path(sys.argv[1]) / name).write_text(text)
