"""Seeing a job through from a command, with workers of its own if no others are running."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from papilla.jobs import leases
from papilla.jobs.progress import StageProgress, outage, stage_progress
from papilla.jobs.work import POOLS, queue_name
from papilla.operations.site import Site
from papilla.pipeline.finding import build
from papilla.pipeline.processes import cores
from papilla.schema.base import Json
from papilla.schema.errors import Outage, Refusal
from papilla.schema.jobs import CANCELLED, DONE, FAILED, Worker, get_job

POLL_SECONDS = 0.15
POLL_SHARE = 0.02  # of the time, at most, is spent asking how far a large job has come
PATIENCE_SECONDS = 60  # with an outage
MAX_STARTS = 3  # of workers that end without any progress

Report = Callable[[list[StageProgress], str | None], None]  # progress, and any outage


class Attendant:
    """Use it as a context manager: the workers that it starts end with it, or with this process."""

    def __init__(self, site: Site, processes: int | None = None) -> None:
        self._site = site
        self._processes = processes or cores()
        self._worker: subprocess.Popen | None = None
        self._starts = 0
        self.log = site.settings.home / "worker.log"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_worker()

    def finish(self, job_id: int, report: Report = lambda *_: None) -> Json:
        """The job's result. Raises `Refusal` if it fails, is cancelled, or is held up for long."""
        try:
            return self._await(job_id, report)
        except KeyboardInterrupt:
            if self._worker:  # else the next command's workers would take it up unasked
                self._site.ledger.cancel(job_id)
            raise

    def _await(self, job_id: int, report: Report) -> Json:
        stages: list[StageProgress] = []
        untroubled = time.monotonic()
        while True:
            began, before = time.monotonic(), stages
            try:
                with self._site.database.read() as session:
                    job = get_job(session, job_id)
                    stages, trouble = stage_progress(session, job_id), outage(session, job_id)
                    served = leases.slots_by_queue(session)
                pause = max(POLL_SECONDS, (time.monotonic() - began) / POLL_SHARE)
                report(stages, trouble)
                if job.state == DONE:
                    return job.result or {}
                if job.state in (FAILED, CANCELLED):
                    raise Refusal(job.reason or f"Job {job_id} was {job.state}.")
                if job.build != build():
                    raise Refusal(f"Job {job_id} is from another release. Cancel and retry it.")
                if any(queue_name(pool, build()) not in served for pool in POOLS):
                    self._start_worker()
                elif stages == before:
                    self._site.ledger.broker.check()
            except Outage as error:
                report(stages, trouble := str(error))
                pause = 1
            if stages != before:
                self._starts = 0
            if not trouble or stages != before:
                untroubled = began
            elif began - untroubled > PATIENCE_SECONDS:
                raise Outage(f"{trouble} Once that is put right, the same command resumes the job.")
            time.sleep(min(pause, 2))

    def _start_worker(self) -> None:
        if self._worker and self._worker.poll() is None:
            return
        self._stop_worker()
        if self._starts == MAX_STARTS:
            raise Refusal(f"The workers keep stopping. Their log is {self.log}.")
        self._starts += 1
        self._site.store.check()
        command = ["-P", "-m", "papilla.tasks", str(os.getpid()), str(self._processes)]
        with self.log.open("ab") as log:
            self._worker = subprocess.Popen(
                [sys.executable, *command],
                env=os.environ | self._site.settings.environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _stop_worker(self) -> None:
        """At once: the ledger loses nothing by that, and a drain would keep the user waiting."""
        if self._worker is None:
            return
        worker, self._worker = self._worker, None
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()
        with suppress(Outage), self._site.database.write() as session:
            leases.dismiss(session, Worker.host == socket.gethostname(), Worker.pid == worker.pid)
