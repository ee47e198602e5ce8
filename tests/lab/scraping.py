"""The ways in which a site's Prometheus may scrape the exporters of a `Timeline`."""

from math import inf
from typing import NamedTuple


class Scraping(NamedTuple):
    interval: int = 30
    listed_twice: bool = False
    """As by /sd, with a label, and by static_configs."""
    relabelled_at: float = inf
    replaced_at: float = inf
    """When each target gets a new address, as a pod does."""

    def targets(self, host):
        """The labels of each target that is this host's exporter, and from when to when it is scraped."""
        first = {"job": "prometheus" if host == "prometheus" else "htcondor", "instance": f"{host}:10618"}
        change = min(self.relabelled_at, self.replaced_at)
        changed = {"rack": "new"} if self.relabelled_at < inf else {"instance": f"{host}:10619"}
        for listing in ({}, {"roles": "some"}) if self.listed_twice else ({},):
            yield first | listing, 0, change
            if change < inf:
                yield first | listing | changed, change, inf


PLAIN = Scraping()
