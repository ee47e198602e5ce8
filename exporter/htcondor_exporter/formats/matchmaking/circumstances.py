"""What keeps a job idle, or gives it hope, besides the slots: the negotiator, limits and other pools."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from htcondor_exporter.formats.codes import IDLE
from htcondor_exporter.formats.guests import IS_EPHEMERAL
from htcondor_exporter.formats.matchmaking.expressions import TextAd, expression_in, literal
from htcondor_exporter.formats.matchmaking.reasons import UNRUNNABLE, JobKind, Reason
from htcondor_exporter.formats.table import Query, Row, Table

JOB_ATTRIBUTES = frozenset(
    (
        *("user", "accountinggroup", "jobuniverse", "wantparallelscheduling", "managed", "flockto"),
        *("deferraltime", "jobcooldownexpiration", "concurrencylimits", "requirements", "jobprio"),
        *("requestcpus", "requestmemory", "requestdisk", "requestgpus"),
    )
)
"""What is asked of every idle job, besides the attributes that slots read."""
SCHEDD_ATTRIBUTES = ("Name", "ShadowsRunning", "MaxJobsRunning", "CurbMatchmaking", "TotalFlockedJobs")
SCHEDD_KNOBS = (
    "FLOCK_COLLECTOR_HOSTS",
    "FLOCK_BY_DEFAULT",
    "DAEMON_LIST",
    "MAX_CONCURRENT_UPLOADS_PER_USER",
    "SCHEDD_ENABLE_PER_USER_MATCH_LIMITS",
)
EPHEMERAL = (
    Query("DaemonMaster", ("MyType",), IS_EPHEMERAL),
    Query("Machine", ("MyType",), f"DynamicSlot =!= true && ({IS_EPHEMERAL})"),
)
"""They find the glideins and cloud machines."""

Growth = Literal["auto", "yes", "no"]
"""Whether the pool gets machines on demand."""

_CYCLE_END, _CYCLE_PERIOD = "LastNegotiationCycleEnd0", "LastNegotiationCyclePeriod0"
_NEGOTIATORS = Query("Negotiator", (_CYCLE_END, _CYCLE_PERIOD, "DaemonStartTime"))
_SUBMITTERS = Query("Submitter", ("Name", "ScheddName"), "IdleJobs > 0")
_SHARES = Query(
    "Accounting",
    ("Name", "IsAccountingGroup", "Ceiling", "EffectiveQuota", "WeightedResourcesUsed", "SurplusPolicy"),
    "Ceiling >= 0 || IsAccountingGroup",
)
# The collector's copy of a negotiator's ad is renewed only every five minutes.
_LONGEST_SILENCE = 600
_USUAL_CYCLE_PERIOD = 60
_PARALLEL_UNIVERSE = 11
_REJECTED = frozenset((*UNRUNNABLE, Reason.MACHINES_REFUSE, Reason.MACHINES_BUSY))
_WITHOUT_SLOT = {
    7: "A scheduler universe job runs on the access point. START_SCHEDULER_UNIVERSE there decides when.",
    9: "A grid universe job waits for the remote system that its GridResource names.",
    12: "A local universe job runs on the access point. START_LOCAL_UNIVERSE there decides when.",
}


class Ruling(NamedTuple):
    reason: Reason
    sentence: str = ""
    """What decided it, unless the slots did."""


class Share(NamedTuple):
    used: float
    limit: float


@dataclass(frozen=True)
class PoolFacts:
    """A field is `None` where saved files lack the ads that would tell it."""

    negotiator_trouble: str = ""
    cycle_period: float = _USUAL_CYCLE_PERIOD
    submitters: frozenset[tuple[str, str]] | None = None
    """The schedd and the account of each submitter ad that tells the negotiator of idle jobs."""
    ceilings: Mapping[str, Share] = field(default_factory=dict)
    quotas: Mapping[str, Share | None] = field(default_factory=dict)
    """`None` for a group that may exceed its quota."""
    grows: bool = False
    is_refilling: bool = False
    """Its collector has restarted, and may not have heard from every machine."""

    def told(self, growth: Growth) -> "PoolFacts":
        return self if growth == "auto" else replace(self, grows=growth == "yes")


def pool_facts(ask: Callable[[Query], Table | None], now: float) -> PoolFacts:
    negotiators, submitters, shares = ask(_NEGOTIATORS), ask(_SUBMITTERS), ask(_SHARES) or ()
    period = max((row.number(_CYCLE_PERIOD, 0) or 0 for row in negotiators or ()), default=0)
    return PoolFacts(
        "" if negotiators is None else _negotiator_trouble(negotiators, period, now),
        period or _USUAL_CYCLE_PERIOD,
        None
        if submitters is None
        else frozenset((row.text("ScheddName") or "", _account(row.text("Name"))) for row in submitters),
        {
            _account(row.text("Name")): _share(row, "Ceiling")
            for row in shares
            if not row.flag("IsAccountingGroup")
        },
        {
            _account(row.text("Name")): _share(row, "EffectiveQuota")
            if row.cell("SurplusPolicy") == "no"
            else None
            for row in shares
            if row.flag("IsAccountingGroup")
        },
    )


def rejections_query(pool: PoolFacts, now: float) -> Query:
    """The negotiator notes a limit on only one job of a kind, and never takes the note back."""
    since = int(now - 2 * pool.cycle_period - 30)
    return Query(
        "Job",
        ("User", "AccountingGroup", "ConcurrencyLimits", "LastRejMatchReason"),
        f'LastRejMatchTime > {since} && JobStatus == {IDLE} && LastRejMatchReason != "no match found"',
    )


class Circumstances:
    """Those of one schedd's jobs. `knobs` is `None` if its configuration could not be read."""

    def __init__(
        self,
        schedd: str,
        now: float,
        pool: PoolFacts,
        own_ad: Row | None,
        knobs: Mapping[str, str] | None,
        rejections: Table,
    ) -> None:
        self.schedd = schedd
        self.now = now
        self._pool = pool
        self._schedd_limit = _schedd_limit(own_ad) if own_ad else ""
        self._other_pools = _other_pools(own_ad, knobs)
        self.most_offered = _most_offered(knobs or {})
        self._limits_reached: dict[tuple[str, str], str] = {}
        self._over_share = set[str]()
        for row in rejections:
            account = _account(row.text("AccountingGroup", "") or row.text("User"))
            said = row.text("LastRejMatchReason") or ""
            if said.startswith("concurrency limit"):
                self._limits_reached[account, row.text("ConcurrencyLimits", "") or ""] = said
            elif said.startswith("submitter limit"):
                self._over_share.add(account)

    def before_matching(self, job: TextAd) -> Ruling | None:
        """The reason of a job that the negotiator is not asked to match."""
        universe = literal(job.get("jobuniverse"))
        if job.get("managed") == '"External"' and universe != 9:
            return Ruling(Reason.ELSEWHERE, "The job router has sent a copy of it to run somewhere else.")
        if isinstance(universe, int) and universe in _WITHOUT_SLOT:
            return Ruling(Reason.NO_MATCH_NEEDED, _WITHOUT_SLOT[universe])
        if universe == _PARALLEL_UNIVERSE or job.get("wantparallelscheduling") == "true":
            return Ruling(Reason.UNKNOWN, "The schedd gathers the slots of a parallel job by its own rules.")
        for attribute in ("DeferralTime", "JobCoolDownExpiration"):
            start = literal(job.get(attribute.lower()))
            if isinstance(start, int) and self.now < start < 2**33:
                when = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(start))
                return Ruling(Reason.NO_MATCH_NEEDED, f"Its {attribute} keeps it waiting until {when}.")
        return None

    def after_matching(self, job: TextAd, by_slots: Reason) -> Ruling:
        if by_slots in UNRUNNABLE or by_slots is Reason.MACHINES_REFUSE:
            return self._hope(job) or Ruling(by_slots)
        account = _account_of(job)
        if self._schedd_limit:
            return Ruling(Reason.SCHEDD_LIMIT, self._schedd_limit)
        if self._pool.negotiator_trouble:
            return Ruling(Reason.NOT_NEGOTIATED, self._pool.negotiator_trouble)
        if said := self._limits_reached.get((account, text_in(job, "concurrencylimits"))):
            return Ruling(
                Reason.CONCURRENCY_LIMIT, f"The negotiator says: {said}. It waits for other jobs to end."
            )
        if (
            account
            and self._pool.submitters is not None
            and (self.schedd, account) not in self._pool.submitters
        ):
            return Ruling(
                Reason.NOT_NEGOTIATED,
                f"The collector has no submitter ad with idle jobs for {account}, so the negotiator does not "
                "ask for them. That is normal only in the first seconds after a submission.",
            )
        if by_slots is not Reason.CAN_START:
            return Ruling(by_slots)
        if sentence := self._share_limit(account):
            return Ruling(Reason.SHARE_LIMIT, sentence)
        return Ruling(
            by_slots, "It should start in the next negotiation cycle, unless other jobs come first."
        )

    def not_offered(self, matched: Sequence[tuple[JobKind, Reason]]) -> Iterator[tuple[str, Ruling]]:
        """The examples of the kinds that a free slot fits, and that the negotiator never hears of.

        In each cycle the schedd offers only a submitter's first few jobs, and those that are rejected count.
        """
        ahead, first = Counter[str](), dict[str, str]()
        for kind, by_slots in sorted(matched, key=lambda pair: _place_in_queue(pair[0])):
            if not (self.most_offered and (account := _account_of(kind.attributes))):
                continue
            if by_slots in _REJECTED:
                ahead[account] += kind.jobs
                first.setdefault(account, kind.example)
            elif by_slots is Reason.CAN_START and ahead[account] >= self.most_offered:
                sentence = (
                    f"The schedd offers the negotiator only the first {self.most_offered} jobs of {account} "
                    f"(MAX_CONCURRENT_UPLOADS_PER_USER), and those find no slot. Job {first[account]} is the "
                    "first. Mend or hold them, or put this job ahead with condor_prio."
                )
                yield kind.example, Ruling(Reason.SCHEDD_LIMIT, sentence)

    def without_slots(self, job: TextAd) -> Ruling:
        """A pool with no machines at all is down, or gets them on demand."""
        return self._hope(job) or Ruling(Reason.UNKNOWN, "The pool has no slots to match it against.")

    def _hope(self, job: TextAd) -> Ruling | None:
        if job.get("flockto", '""') != '""':
            return Ruling(Reason.ELSEWHERE, "Its FlockTo names other pools, whose machines are not checked.")
        if self._other_pools:
            return self._other_pools
        if self._pool.grows:
            return Ruling(
                Reason.UNKNOWN, "This pool gets machines on demand, so one that fits may still come."
            )
        if self._pool.is_refilling:
            return Ruling(
                Reason.UNKNOWN, "The collector has just restarted, and may not list every machine yet."
            )
        return None

    def _share_limit(self, account: str) -> str:
        if (ceiling := self._pool.ceilings.get(account)) and ceiling.used >= ceiling.limit:
            return f"{account} uses {ceiling.used:g} cores and has a ceiling of {ceiling.limit:g}."
        group = account
        while group and group not in self._pool.quotas:
            group = group.rpartition(".")[0]
        quota = self._pool.quotas.get(group)
        # While any of a quota is left, the negotiator grants one more slot, however large.
        if quota and quota.used >= quota.limit:
            return f"The group {group} uses {quota.used:g} cores, and its quota is {quota.limit:g}."
        return f"The negotiator says that {account} has had its share." if account in self._over_share else ""


def text_in(job: TextAd, name: str) -> str:
    """Empty unless the attribute is a string in UTF-8."""
    with suppress(UnicodeError):
        if isinstance(value := literal(job.get(name)), str):
            return value
    return ""


def _account_of(job: TextAd) -> str:
    """Empty if only the schedd can tell."""
    if expression_in(job, "accountinggroup"):
        return ""
    return _account(text_in(job, "accountinggroup") or text_in(job, "user"))


def _place_in_queue(kind: JobKind) -> tuple[int, ...]:
    priority = kind.attributes.get("jobprio", "")
    rank = -int(priority) if priority.removeprefix("-").isdecimal() else 0
    return rank, *map(int, re.findall(r"\d+", kind.example))


def _most_offered(knobs: Mapping[str, str]) -> int:
    """0 for no limit, as in the versions that lack the knob. Its default reads 100/5."""
    limit = re.fullmatch(r"(\d+)(?: */ *([1-9]\d*))?", knobs.get("MAX_CONCURRENT_UPLOADS_PER_USER", ""))
    is_off = knobs.get("SCHEDD_ENABLE_PER_USER_MATCH_LIMITS", "").lower() in ("false", "0")
    return int(limit[1]) // int(limit[2] or 1) if limit and not is_off else 0


def _account(name: str | None) -> str:
    """Without its domain, which the schedd may replace."""
    return (name or "").partition("@")[0].lower()


def _share(row: Row, limit: str) -> Share:
    return Share(row.number("WeightedResourcesUsed", 0) or 0, row.number(limit, 0) or 0)


def _negotiator_trouble(negotiators: Table, period: float, now: float) -> str:
    if not negotiators:
        return "The pool's collector lists no negotiator."
    last = max(row.number(name, 0) or 0 for row in negotiators for name in (_CYCLE_END, "DaemonStartTime"))
    if last and now - last > _LONGEST_SILENCE + 2 * period:
        return f"No negotiation cycle has ended for {(now - last) / 60:.0f} minutes."
    return ""


def _schedd_limit(own_ad: Row) -> str:
    running, most = own_ad.number("ShadowsRunning", 0) or 0, own_ad.number("MaxJobsRunning", optional=True)
    if most is not None and running >= most:
        return f"The schedd runs {running:.0f} jobs, and its MAX_JOBS_RUNNING is {most:.0f}."
    if own_ad.flag("CurbMatchmaking"):
        return "The schedd's CURB_MATCHMAKING is true: by default, it or its transfer queue is overloaded."
    return ""


def _other_pools(own_ad: Row | None, knobs: Mapping[str, str] | None) -> Ruling | None:
    if knobs is None:
        return Ruling(Reason.UNKNOWN, "The schedd did not say whether it flocks to other pools.")
    flocks = knobs.get("FLOCK_COLLECTOR_HOSTS") and knobs.get("FLOCK_BY_DEFAULT", "").lower() != "false"
    if flocks or (own_ad and own_ad.number("TotalFlockedJobs", 0)):
        return Ruling(Reason.ELSEWHERE, "Its schedd flocks to other pools, whose machines are not checked.")
    if "JOB_ROUTER" in knobs.get("DAEMON_LIST", "").upper():
        return Ruling(Reason.ELSEWHERE, "Its schedd has a job router, which may send it somewhere else.")
    return None
