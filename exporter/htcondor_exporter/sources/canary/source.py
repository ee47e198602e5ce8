"""Submits the canaries to the local schedd, reads their files, and clears up after them."""

import glob
import math
import os
import pwd
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from htcondor_exporter.formats.runs import CANARY_ATTRIBUTE
from htcondor_exporter.formats.table import Query
from htcondor_exporter.sources.base import Delivery, Saved, Source, SourceError, SourceKey
from htcondor_exporter.sources.bindings.client import Budget, Client
from htcondor_exporter.sources.bindings.process import NoAnswerError
from htcondor_exporter.sources.bindings.requests import QueryCollector, ReadKnob, RemoveJobs, SubmitJob
from htcondor_exporter.sources.canary.job import FOLDERS, Job
from htcondor_exporter.sources.canary.needs import Canaries, Ending, Mode, Report, Target
from htcondor_exporter.sources.canary.schedule import CanarySchedule
from htcondor_exporter.sources.layout import Layout, LocalDaemon

_LOOK_INTERVAL = 2
_TURNS_BETWEEN_LISTINGS = 6
_PATIENCE_AT_EXIT = 5
# A startd chooses its own name, which goes into a submit description.
_HOST_NAME = re.compile(r"[\w.:-]{1,255}", re.ASCII)
_DENIAL = re.compile("authenticat|authoriz|denied|permission|connect to schedd", re.IGNORECASE)
_ABOUT_ACCESS = (
    " (it needs WRITE access to the schedd, and with one from before 24.0.22, 24.12.22, 25.0.12 or 25.11.1 "
    "a token in --htcondor.token-dir)"
)


class CanarySource(Source):
    key = SourceKey("canary")

    def __init__(
        self,
        need: Canaries,
        folder: Path,
        layout: Callable[[], Layout],
        collectors: Sequence[str],
        client: Client,
        saved: Callable[[SourceKey], Saved | None],
        timeout: float,
    ) -> None:
        """`collectors` take the place of the configured ones."""
        self.needs = [need]
        self.interval = min(need.interval, _LOOK_INTERVAL)
        self._need = need
        self._folder = folder
        self._layout = layout
        self._collectors = collectors
        self._client = client
        self._timeout = timeout
        checkpoint = saved(self.key)
        self._schedule = CanarySchedule(need.interval, checkpoint.checkpoint if checkpoint else None)
        self._jobs: dict[Target, Job] = {}
        self._endings: list[Ending] = []
        self._has_leftovers = True
        self._turn_at = self._listing_at = -math.inf
        self._error: SourceError | None = None
        self._working = threading.Lock()
        self._withdrawn = False

    def poll(self) -> Iterator[Delivery]:
        with self._working:
            is_turn = time.monotonic() >= self._turn_at
            # A failure stands until the next turn, so that trying again keeps to the rate too.
            if not self._withdrawn and (is_turn or not self._error):
                self._error = self._work(is_turn)
        if self._error:
            raise SourceError(str(self._error))
        if is_turn or self._endings:
            endings, self._endings = self._endings, []
            report = Report(time.time(), self._schedule.verdicts(), endings)
            yield Delivery({self._need: report}, self._schedule.checkpoint(), next_in=self._need.interval)

    def withdraw(self) -> None:
        """Take back what is under way, while there are still workers. Else the next start will."""

        def tidy() -> None:
            with self._working, suppress(SourceError, OSError):
                self._has_leftovers |= bool(self._jobs)
                self._jobs.clear()
                self._tidy()

        self._withdrawn = True
        thread = threading.Thread(target=tidy, daemon=True)
        thread.start()
        thread.join(_PATIENCE_AT_EXIT)

    def _work(self, is_turn: bool) -> SourceError | None:
        if is_turn:
            # Rounds come at a steady beat, and one that is a hair early must not miss its turn.
            self._turn_at = time.monotonic() + self._need.interval - self.interval / 10
        try:
            self._collect()
            self._tidy()
            if is_turn:
                self._list_machines()
                self._submit()
        except SourceError as error:
            return error
        except OSError as error:
            return SourceError(
                f"cannot use {self._directory}: {error.strerror}; "
                "name a folder that this account can write with --collector.canary.directory"
            )
        return None

    def _collect(self) -> None:
        for target, job in list(self._jobs.items()):
            try:
                ending = job.ending()
            except OSError:
                del self._jobs[target]
                self._has_leftovers = True
                raise
            if ending:
                del self._jobs[target]
                self._schedule.note(ending, time.time())
                self._endings.append(ending)
                if ending.result.is_verdict:
                    shutil.rmtree(job.path, ignore_errors=True)
                else:
                    self._has_leftovers = True

    def _tidy(self) -> None:
        """Remove every canary of this account that is not under way, those of an earlier life included."""
        if not self._has_leftovers:
            return
        names = [job.name for job in self._jobs.values()]
        clauses = [f'{CANARY_ATTRIBUTE} =?= true && Owner == "{_inventory()}"']
        clauses += [f'basename(Iwd) != "{name}"' for name in names]
        try:
            self._ask_schedd(RemoveJobs(self._schedd.address(), " && ".join(clauses)))
        finally:
            for name in set(glob.glob(FOLDERS, root_dir=self._directory)).difference(names):
                shutil.rmtree(os.path.join(self._directory, name), ignore_errors=True)
        self._has_leftovers = False

    def _list_machines(self) -> None:
        if time.monotonic() < self._listing_at:
            return
        query = Query(
            "Machine",
            ("Machine", "FileSystemDomain"),
            f'DynamicSlot =!= true && OpSys =!= "WINDOWS" && Offline =!= true && ({self._need.constraint})',
        )
        domain = self._client.call(ReadKnob("FILESYSTEM_DOMAIN"), Budget(self._timeout)).lower()
        error = SourceError("COLLECTOR_HOST is not set")
        for address in self._collectors or self._layout().collector_hosts:
            try:
                request = QueryCollector(address, query)
                table = self._client.call(request, Budget(self._timeout), daemon="collector", forks="")
            except SourceError as failure:
                error = SourceError(
                    f"cannot ask {address} for slots where {self._need.constraint}: {failure}"
                )
                continue
            targets = {
                Target(machine, mode)
                for row in table
                if _HOST_NAME.fullmatch(machine := row.text("Machine") or "")
                for mode in self._need.modes
                if mode is Mode.TRANSFER or (row.text("FileSystemDomain") or "").lower() == domain
            }
            self._schedule.update(targets, time.time())
            self._listing_at = time.monotonic() + _TURNS_BETWEEN_LISTINGS * self._need.interval
            return
        raise error

    def _submit(self) -> None:
        target = self._schedule.choose(self._jobs, time.time())
        if target is None:
            return
        address, job = self._schedd.address(), Job(target, self._need, self._directory)
        os.makedirs(job.path)
        try:
            self._ask_schedd(SubmitJob(address, job.description()))
        except SourceError:
            # With its answer lost, the job may be in the queue all the same.
            self._has_leftovers = True
            shutil.rmtree(job.path, ignore_errors=True)
            raise
        self._jobs[target] = job
        self._schedule.note_submission(target, time.time())

    def _ask_schedd(self, request: SubmitJob | RemoveJobs) -> None:
        try:
            self._client.call(request, Budget(self._timeout), daemon="schedd", forks=self._schedd.local_name)
        except NoAnswerError as error:
            raise SourceError(f"the schedd gave {error}") from error
        except SourceError as error:
            advice = _ABOUT_ACCESS if _DENIAL.search(str(error)) else ""
            action = "submit" if isinstance(request, SubmitJob) else "remove"
            raise SourceError(
                f"the account {_inventory()} could not {action} a job: {error}{advice}"
            ) from error

    @property
    def _schedd(self) -> LocalDaemon:
        schedds = sorted(self._layout().of_kind("schedd"), key=lambda local: local.local_name)
        if not schedds:
            raise SourceError("no schedd runs on this machine: turn the canary on at an access point")
        return schedds[0]

    @property
    def _directory(self) -> Path:
        """One for each host, since access points may share a folder."""
        return self._folder / self._layout().machine


def _inventory() -> str:
    try:
        name = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        raise SourceError(f"uid {os.geteuid()} has no account here, and so may not submit jobs") from None
    if name in ("root", "condor"):
        raise SourceError(f"the account {name} may not submit jobs: run the exporter as an ordinary user")
    return name
