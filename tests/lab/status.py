"""Reads an exporter's verdict, and says what it must be for each fault of `make break`."""

import json
import re
from html.parser import HTMLParser

from lab.breaking import FAULTS
from lab.waiting import wait_until

HEADLINES = {
    "failing_hook": r"hook.*/bin/fetch fails on (\S+, ){2}\S+$",
    "hung_hook": r"hook \S+/bin/fetch hangs",
    "hung_startd": r"Cannot query the startd \S+",
    "late_shadows": r"Job \d+\.\d+ shows as running, but has had no shadow",
    "no_shadows": r"The schedd cannot start shadows",
    "many_descriptors": r"The schedd has 1\d\d of its 200 file descriptors open",
    "killed_dagman": r"The DAGMan of job \S+ was killed by signal 9",
    "mute_machine": r"Jobs exit 0 with no output on \S+, and",
    "black_hole": r"Jobs fail on node2\.pool\.test",
    "held_jobs": r"\d+ jobs of 2 owners have gone on hold",
    "log_storm": r"SchedLog.* rotat",
    "no_jobs_allowed": r"MAX_JOBS_RUNNING is 0",
    "negotiator_off": r"negotiator.* off|no negotiator",
    "hung_collector": r"Cannot query the collector",
}


class Document(HTMLParser):
    """The status page, by the ids of its sections."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.tone, self._sections, self._section = set(), None, {}, None
        self.links = set()
        self.title = re.search("<title>(.*)</title>", html)[1]
        self.headline = re.search("<h1>(.*)</h1>", html)[1]
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "a":
            self.links.add(dict(attrs)["href"])
        if tag == "section":
            self._section = self._sections[dict(attrs)["id"]] = []
            self.tone = self.tone or dict(attrs)["class"].split()[-1]

    def handle_data(self, data):
        if self._section is not None:
            self._section.append(data)

    def __repr__(self):
        return "\n".join(self.text(section) for section in ("verdict", "problems", "findings", "over"))

    def text(self, section):
        return " ".join(" ".join(self._sections.get(section, [])).split())


def wait_for_page(exporter, accept, **options):
    __tracebackhide__ = True

    def page():
        status, html = exporter.get("/")
        return Document(html) if status else None

    return wait_until(page, accept, **{"interval": 1} | options)


def wait_until_healthy(exporter, **options):
    __tracebackhide__ = True
    page = wait_for_page(exporter, lambda page: page.headline == "Healthy", what="a healthy page", **options)
    assert page.tone == "ok"
    return page


def break_and_repair(pool, exporter, name, **patience):
    """Returns the page during the fault, and the one after it."""
    wait_until_healthy(exporter, **patience)
    with FAULTS[name](pool):
        during = wait_for_page(
            exporter,
            lambda page: re.search(HEADLINES[name], page.headline, re.IGNORECASE),
            what=f"a headline that names {name}",
            **patience,
        )
        assert during.tone == "failing"
        assert during.title.startswith(f"Trouble: {during.headline}")
    return during, wait_until_healthy(exporter, **patience)


def checked(exporter, *flags):
    """The exit status and the JSON of `check --fail-on-trouble`."""
    done = exporter.run("check", "--format=json", "--fail-on-trouble", "--check.timeout=100s", *flags)
    assert done.stderr == ""
    return done.returncode, json.loads(done.stdout)
