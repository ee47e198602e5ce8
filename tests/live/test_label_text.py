"""Any text in a label gives a page that Prometheus's own parser takes."""

import random

from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse_openmetrics

from htcondor_exporter.collectors.jobs.collector import Jobs
from htcondor_exporter.runtime.metrics_page import MetricsPage
from lab import promtool
from lab.feeding import Fed

PIECES = [*'\\"\n\r\t{},=# \x01\x7f\x85\u2028\ufeff\uffff\U0010ffffné', "\\n", '"} 1\n', "# EOF\n", "x" * 254]


def test_promtool_reads_three_hundred_odd_users(version):
    rng = random.Random(1)
    users = {"".join(rng.choices(PIECES, k=rng.randint(1, 6))) for _ in range(300)}
    fed = Fed(Jobs, 1_798_200_000)
    fed.queue(*({"User": user, "JobStatus": 2} for user in users))
    page = fed.page
    assert {each.labels["user"] for each in page.series("htcondor_user_jobs")} == {u[:255] for u in users}
    verdict = promtool("check", "metrics", stdin=page.text, version=version)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")
    # promtool checks only the text format, and Prometheus asks for this one.
    families = parse_openmetrics(MetricsPage(fed.hub.families()).body(as_openmetrics=True).decode())
    assert [each for family in families for each in family.samples] == page.samples
