"""Every setting, once: its flag, its YAML key and its line in the reference all follow from its field."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta

from htcondor_exporter.formats.duration import Duration
from htcondor_exporter.model.collector import Options
from htcondor_exporter.runtime.hub import Selection
from htcondor_exporter.runtime.options import RuntimeOptions
from htcondor_exporter.web.server import ListenAddress


class Web(Options, frozen=True):
    listen_address: Annotated[
        tuple[ListenAddress, ...],
        Meta(description="Where to listen, as HOST:PORT, [IPV6]:PORT or :PORT.", min_length=1),
    ] = (ListenAddress("", 10618),)
    telemetry_path: Annotated[str, Meta(description="The path of the metrics.", pattern="^/")] = "/metrics"
    config_file: Annotated[
        Path | None,
        Meta(description="A file that turns on TLS and passwords, as for Prometheus's exporters."),
    ] = None


class Log(Options, frozen=True):
    level: Annotated[
        Literal["debug", "info", "warn", "error"], Meta(description="The least that is logged.")
    ] = "info"
    format: Annotated[Literal["logfmt", "json"], Meta(description="The form of the exporter's own log.")] = (
        "logfmt"
    )


class Collect(Options, frozen=True):
    interval: Annotated[
        Duration | None,
        Meta(
            description="How often to poll every source, in place of its own interval. Logs never go slower."
        ),
    ] = None
    timeout: Annotated[Duration, Meta(description="How long a daemon may take to answer.")] = Duration(30)


class State(Options, frozen=True):
    dir: Annotated[
        Path | None,
        Meta(description="Where to keep the state; else $STATE_DIRECTORY, else the user's state folder."),
    ] = None

    def directory(self) -> Path:
        if self.dir:
            return self.dir
        if from_systemd := os.environ.get("STATE_DIRECTORY"):
            return Path(from_systemd.partition(":")[0])
        return (
            Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))
            / "htcondor-exporter"
        )


class HTCondor(Options, frozen=True):
    pool: Annotated[
        tuple[Annotated[str, Meta(pattern=r"^[\w.:\[\]<>?&=+%-]+$")], ...],
        Meta(description="A central manager to watch, as HOST[:PORT]. Turns pool scope on."),
    ] = ()
    exclude_schedd: Annotated[
        tuple[str, ...], Meta(description="Do not ask the schedds whose name matches this shell pattern.")
    ] = ()
    token_dir: Annotated[
        Path | None, Meta(description="A folder with the IDTOKENS to authenticate with.")
    ] = None
    log_dir: Annotated[
        Path | None, Meta(description="Follow the default file names in this folder. Needs no HTCondor here.")
    ] = None
    user_logs: Annotated[tuple[Path, ...], Meta(description="A job's own event log to follow.")] = ()
    timezone: Annotated[
        ZoneInfo | None,
        Meta(description="The zone of the logs' stamps, such as Europe/Berlin, if not this one."),
    ] = None


class Paths(Options, frozen=True):
    procfs: Annotated[
        Path | None, Meta(description="Where the host's /proc is mounted, if not at /proc.")
    ] = None


class Backfill(Options, frozen=True):
    step: Annotated[Duration, Meta(description="The time between the samples of a replay's backfill.")] = (
        Duration(15)
    )
    job: Annotated[str, Meta(description="The `job` label of a backfill.")] = "htcondor"
    instance: Annotated[str, Meta(description="The `instance` label of a backfill.")] = "replay"


SECTIONS: dict[str, type[Options]] = {
    "web": Web,
    "log": Log,
    "collect": Collect,
    "state": State,
    "htcondor": HTCondor,
    "path": Paths,
    "backfill": Backfill,
}


@dataclass(frozen=True)
class Settings:
    web: Web
    log: Log
    collect: Collect
    state: State
    htcondor: HTCondor
    path: Paths
    backfill: Backfill
    selection: Selection
    caps: Mapping[str, int]

    def for_runtime(self) -> RuntimeOptions:
        return RuntimeOptions(
            selection=self.selection,
            caps=self.caps,
            state_dir=self.state.directory(),
            interval=self.collect.interval,
            timeout=self.collect.timeout,
            pool=tuple(dict.fromkeys(self.htcondor.pool)),
            exclude_schedds=self.htcondor.exclude_schedd,
            token_dir=self.htcondor.token_dir,
            log_dir=self.htcondor.log_dir,
            user_logs=self.htcondor.user_logs,
            timezone=self.htcondor.timezone,
            procfs=self.path.procfs,
        )
