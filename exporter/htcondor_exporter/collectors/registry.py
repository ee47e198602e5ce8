"""Every collector, in the order of the page. Its flags, success series and reference follow from here."""

from htcondor_exporter.collectors.accounting import Accounting
from htcondor_exporter.collectors.canary import Canary
from htcondor_exporter.collectors.custom.collector import Custom
from htcondor_exporter.collectors.daemons.collector import Daemons
from htcondor_exporter.collectors.dags.collector import Dags
from htcondor_exporter.collectors.disks import Disks
from htcondor_exporter.collectors.efficiency import Efficiency
from htcondor_exporter.collectors.events.collector import Events
from htcondor_exporter.collectors.hooks.collector import Hooks
from htcondor_exporter.collectors.idle import Idle
from htcondor_exporter.collectors.jobs.collector import Jobs
from htcondor_exporter.collectors.logs.collector import Logs
from htcondor_exporter.collectors.machines.collector import Machines
from htcondor_exporter.collectors.negotiator.collector import Negotiator
from htcondor_exporter.collectors.process import Process
from htcondor_exporter.collectors.runs.collector import Runs
from htcondor_exporter.collectors.shadows.collector import Shadows
from htcondor_exporter.collectors.slots import Slots
from htcondor_exporter.collectors.workers import Workers
from htcondor_exporter.model.collector import Collector

COLLECTORS: tuple[type[Collector], ...] = (
    Shadows,
    Workers,
    Events,
    Process,
    Hooks,
    Logs,
    Disks,
    Daemons,
    Slots,
    Jobs,
    Idle,
    Negotiator,
    Accounting,
    Efficiency,
    Runs,
    Dags,
    Machines,
    Canary,
    Custom,
)
