"""The process beside a worker that renews its lease, watches its pool, and reconciles the ledger.

Celery's main process forks whenever a child dies, so it can hold neither threads that take locks
nor connections to SQLite. Hence a process of its own.
"""

import logging
import os
import signal
import time
from contextlib import suppress
from ctypes import c_int
from dataclasses import dataclass, fields

from sqlalchemy import select

from papilla.jobs import leases
from papilla.jobs.work import TRAINING_POOL, Claim
from papilla.operations.site import Site
from papilla.schema.base import clock
from papilla.schema.errors import Outage
from papilla.schema.jobs import RUNNING, Unit, Worker
from papilla.schema.settings import Settings

ROUND_SECONDS = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Minder:
    settings: Settings
    worker_id: str
    worker_pid: int
    queues: list[str]
    slots: c_int  # shared with the worker, which zeroes it when it drains

    def run(self) -> None:
        for ending in (signal.SIGINT, signal.SIGTERM):  # a draining worker still needs its lease
            signal.signal(ending, signal.SIG_IGN)
        site = Site(self.settings)
        due = 0.0
        while self._worker_lives():
            if time.monotonic() >= due:
                try:
                    self._round(site)
                except Outage as error:
                    log.warning("%s", error)
                due = time.monotonic() + ROUND_SECONDS
            time.sleep(0.1)
        with suppress(Outage), site.database.write() as session:
            leases.dismiss(session, Worker.id == self.worker_id)

    def _worker_lives(self) -> bool:
        return os.getppid() == self.worker_pid

    def _round(self, site: Site) -> None:
        with site.database.write() as session:
            lease = (self.queues, self.slots.value, self.settings.lease_seconds)
            leases.renew(session, self.worker_id, self.worker_pid, *lease)
        with site.database.write() as session:
            leases.reconcile(session, self.queues)
        self._check_pool(site)
        site.ledger.dispatch(self.queues)

    def _check_pool(self, site: Site) -> None:
        claim = (getattr(Unit, field.name) for field in fields(Claim))
        mine = select(Unit.pid, clock() - Unit.since, *claim)
        with site.database.read() as session:
            rows = session.execute(mine.filter_by(state=RUNNING, worker_id=self.worker_id)).all()
        for pid, seconds, *claimed in rows:
            self._check_unit(site, Claim(*claimed), pid, seconds)

    def _check_unit(self, site: Site, claim: Claim, pid: int, seconds: float) -> None:
        training = claim.queue.startswith(TRAINING_POOL)
        limit = self.settings.training_seconds if training else self.settings.photograph_seconds
        if not leases.is_alive(pid):
            reason = "it ended the process that was working on it"
        elif seconds > limit:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            reason = f"it was not done after {limit:g} seconds"
        else:
            return
        if self._worker_lives():  # the pool ends with its worker, through no unit's fault
            log.error("%s", reason, extra={"job": claim.job_id, "unit": claim.id})
            site.ledger.fail(claim, reason)
