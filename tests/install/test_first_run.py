"""Follows docs/first-run.md on the central manager of a pool of separate hosts that has no exporter yet."""

import base64
import re

from lab.machine import CHECKOUT, run
from lab.site import Site

_MANUAL = (CHECKOUT / "docs/first-run.md").read_text()
_BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", _MANUAL, re.MULTILINE | re.DOTALL)
_PAGE_SECONDS = 900


def test_the_commands_lead_to_a_page_and_print_what_the_manual_shows():
    build, *commands = (text for language, text in _BLOCKS if language == "sh")
    run(["sh", "-ec", build], cwd=CHECKOUT, timeout=1800)
    package = max((CHECKOUT / "dist").glob("*.deb"), key=lambda path: path.stat().st_mtime)

    with Site(hosts=("cm", "ap", "ep")) as site:
        for host in site.hosts.values():
            host.run("dpkg", "--purge", "htcondor-exporter", timeout=300)
        content = base64.b64encode(package.read_bytes()).decode()
        site.cm.shell(f"mkdir dist && base64 -d >dist/{package.name}", stdin=content)
        printed = site.cm.run("bash", "-ec", "".join(commands), timeout=_PAGE_SECONDS * 2).stdout

    print(printed)
    for shown in (line for language, text in _BLOCKS if language == "text" for line in text.splitlines()):
        assert re.search(".*".join(map(re.escape, shown.split("..."))), printed), shown
