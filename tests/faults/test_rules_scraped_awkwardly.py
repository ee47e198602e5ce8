"""The costly rule tests again, with each target listed twice, relabelled midway, and scraped each minute."""

import pytest

from lab.scraping import Scraping
from live import test_rules
from live.test_rules import (  # noqa: F401
    AT_SCALE,
    AWKWARD,
    MIDWAY,
    test_alerts_fire_and_stay_when_every_third_poll_fails,
    test_alerts_fire_and_stay_when_every_third_scrape_fails,
    test_only_jobs_that_fit_no_machine_for_an_hour_raise_a_warning,
    test_two_central_managers_raise_each_alert_once,
    test_without_a_pool_label,
)


@pytest.fixture
def scraping():
    return AWKWARD


# promtool allows a query 10,000 samples, and the two together would list each of these machines four times.
@pytest.mark.parametrize(
    "scraping",
    [Scraping(interval=60, listed_twice=True), Scraping(interval=60, relabelled_at=MIDWAY)],
    ids=["listed_twice", "relabelled"],
)
@pytest.mark.parametrize("case", AT_SCALE, ids=lambda case: case[0].__name__)
def test_in_a_pool_of_1000_machines(case, scraping):
    test_rules.test_in_a_pool_of_1000_machines_only_a_share_of_them_is_a_page(*case, scraping)
