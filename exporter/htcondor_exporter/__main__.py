import sys

from htcondor_exporter.cli.main import main

sys.exit(main())
