"""For the commands that read saved files, and ask no daemon."""

import os


def ignore_local_configuration() -> None:
    """Evaluating an ad loads the bindings, which exit if this machine's configuration is broken."""
    os.environ["CONDOR_CONFIG"] = os.devnull
