"""Reports users' priorities and groups' quotas, from the negotiator's accounting ads."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from htcondor_exporter.formats.table import Query, Row
from htcondor_exporter.model.collector import Collector, Subscription
from htcondor_exporter.model.metrics import UNKNOWN, Counter, Gauge, Labels, Metric, Sample
from htcondor_exporter.model.readings import NO_GROUP, amount, choice
from htcondor_exporter.sources.needs import Answer, PoolAds

_SUBMITTER = ("negotiator", "submitter", "user", "group")
_GROUP = ("negotiator", "group")

PRIORITY = Gauge(
    "htcondor_submitter_priority",
    "Priority of a submitter, its factor included. A lower value gets a larger share.",
    _SUBMITTER,
    merge=None,
)
PRIORITY_FACTOR = Gauge(
    "htcondor_submitter_priority_factor", "PriorityFactor of a submitter.", _SUBMITTER, merge=None
)
USAGE = Gauge(
    "htcondor_submitter_usage",
    "WeightedResourcesUsed of a submitter: the SlotWeight, by default CPUs, that it holds.",
    _SUBMITTER,
)
USAGE_SECONDS = Counter(
    "htcondor_submitter_usage_seconds_total",
    "WeightedAccumulatedUsage of a submitter: by default, CPU seconds claimed.",
    _SUBMITTER,
)
CEILING = Gauge(
    "htcondor_submitter_ceiling", "Ceiling on a submitter's usage, where one is set.", _SUBMITTER, merge=None
)
FLOOR = Gauge(
    "htcondor_submitter_floor", "Floor under a submitter's usage, where one is set.", _SUBMITTER, merge=None
)
GROUP_INFO = Gauge(
    "htcondor_group_info",
    "1 for each of the negotiator's groups, with its parent and its SurplusPolicy: none, accept or regroup.",
    (*_GROUP, "parent", "surplus"),
    merge=None,
)
GROUP_USAGE = Gauge(
    "htcondor_group_usage",
    "WeightedResourcesUsed of a group's own submitters, without its subgroups: by default, CPUs.",
    _GROUP,
)
GROUP_USAGE_SECONDS = Counter(
    "htcondor_group_usage_seconds_total",
    "WeightedAccumulatedUsage of a group's own submitters, without its subgroups.",
    _GROUP,
)
GROUP_DEMAND = Gauge(
    "htcondor_group_demand",
    "Requested: the weight of a group's own running and idle jobs, as their schedds last advertised it.",
    _GROUP,
)
GROUP_QUOTA = Gauge(
    "htcondor_group_quota",
    "EffectiveQuota of a group, in the unit of its usage. Quotas may overlap, so they do not add up.",
    _GROUP,
    merge=None,
)
GROUP_SUBTREE_QUOTA = Gauge(
    "htcondor_group_subtree_quota", "SubtreeQuota of a group together with its subgroups.", _GROUP, merge=None
)
LAST_UPDATE = Gauge(
    "htcondor_accounting_last_update_timestamp_seconds",
    "LastUpdate of a negotiator's accounting ads, which it sends to the collector after each cycle.",
    ("negotiator",),
    merge=max,
)

_OF_SUBMITTERS = {
    "Priority": PRIORITY,
    "PriorityFactor": PRIORITY_FACTOR,
    "WeightedResourcesUsed": USAGE,
    "WeightedAccumulatedUsage": USAGE_SECONDS,
}
_OF_GROUPS = {
    "WeightedResourcesUsed": GROUP_USAGE,
    "WeightedAccumulatedUsage": GROUP_USAGE_SECONDS,
    "Requested": GROUP_DEMAND,
    "EffectiveQuota": GROUP_QUOTA,
    "SubtreeQuota": GROUP_SUBTREE_QUOTA,
}
_ACCOUNTS = Query(
    "Accounting",
    (
        *("Name", "NegotiatorName", "AccountingGroup", "LastUpdate"),
        *("SurplusPolicy", "Ceiling", "Floor", *(_OF_SUBMITTERS | _OF_GROUPS)),
    ),
)
_SURPLUS_POLICIES = {"no": "none", "byquota": "accept", "regroup": "regroup"}


class Accounting(Collector):
    """Priority, usage and quota of submitters and groups."""

    name = "accounting"
    metrics = (*_OF_SUBMITTERS.values(), CEILING, FLOOR, GROUP_INFO, *_OF_GROUPS.values(), LAST_UPDATE)

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(PoolAds((_ACCOUNTS,)), self._on_accounts)

    def _on_accounts(self, answer: Answer) -> Iterator[Sample]:
        accounts = [
            (row.text("NegotiatorName") or UNKNOWN, row.text("Name"), amount(row, "LastUpdate"), row)
            for row in answer.table
        ]
        # The root group's ad follows those of the active submitters. One that is older than it was not
        # sent again, and keeps its last usage until the collector lets it expire.
        cycles = {negotiator: time for negotiator, name, time, _ in accounts if name == NO_GROUP and time}
        for negotiator, name, time, row in accounts:
            if time:
                yield LAST_UPDATE(time, negotiator)
            # This is how the accountant itself tells a group from a submitter.
            if name and "@" not in name:
                yield from _group(row, negotiator, name)
            elif not time or time >= cycles.get(negotiator, 0):
                yield from _submitter(row, negotiator, name)


def _group(row: Row, negotiator: str, name: str) -> Iterator[Sample]:
    parent = "" if name == NO_GROUP else row.text("AccountingGroup") or UNKNOWN
    yield GROUP_INFO(1, negotiator, name, parent, choice(row, "SurplusPolicy", _SURPLUS_POLICIES))
    yield from _copied(row, _OF_GROUPS, (negotiator, name))


def _submitter(row: Row, negotiator: str, name: str | None) -> Iterator[Sample]:
    group = row.text("AccountingGroup") or UNKNOWN
    if not name:
        # A job can name an account that is not UTF-8. Several may be here, and only their usage adds up.
        yield from _copied(row, {"WeightedResourcesUsed": USAGE}, (negotiator, UNKNOWN, UNKNOWN, group))
        return
    labels = (negotiator, name, _user(name, group), group)
    yield from _copied(row, _OF_SUBMITTERS, labels)
    if (ceiling := row.number("Ceiling", optional=True)) is not None and ceiling >= 0:
        yield CEILING(ceiling, *labels)
    if floor := amount(row, "Floor", optional=True):
        yield FLOOR(floor, *labels)


def _user(submitter: str, group: str) -> str:
    """Only a known group is taken off: without one, the dot in j.doe@example.org is part of the name."""
    for prefix in (f"{group}.", "nice-user."):
        if submitter.lower().startswith(prefix.lower()):
            return submitter[len(prefix) :]
    return submitter


def _copied(row: Row, metrics: Mapping[str, Metric], labels: Labels) -> Iterator[Sample]:
    for attribute, metric in metrics.items():
        # The accountant first adds up a new submitter's time in the cycle after its first match.
        if (value := amount(row, attribute, optional=metric is USAGE_SECONDS)) is not None:
            yield metric(value, *labels)
