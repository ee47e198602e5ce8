"""Lets `python -m htcondor_exporter` run the command."""

import sys

from htcondor_exporter.cli.main import main

sys.exit(main())
