"""Whose scrape the exporter waits for when its host shuts down."""

from htcondor_exporter.web.scrapers import Scrapers


def test_it_waits_for_each_recent_scraper_until_that_has_come_or_is_overdue():
    now = 0
    scrapers = Scrapers(lambda: now)
    assert not scrapers.any_due(since=0)
    for now, client in ((0, "long gone"), (100, "first"), (120, "second")):  # noqa: B007
        scrapers.note(client)

    now = 160
    scrapers.note("first")
    assert scrapers.any_due(since=130)
    now = 186
    assert not scrapers.any_due(since=130)
    assert scrapers.any_due(since=170)
