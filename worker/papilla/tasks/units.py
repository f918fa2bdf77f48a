"""The one Celery task: claim a unit, run its task, and record how that ended."""

import logging
import os
import time
from collections.abc import Callable
from typing import TypeVar

from papilla.jobs.work import Claim
from papilla.operations.site import Site
from papilla.schema.database import DatabaseOutage
from papilla.schema.errors import Outage, Refusal
from papilla.tasks.catalogue import find_task

T = TypeVar("T")

PAUSE_SECONDS = 1  # between tries while the database is away

log = logging.getLogger(__name__)


def run_unit(site: Site, worker_id: str, unit_id: int) -> None:
    claim = _patiently(lambda: site.ledger.claim(unit_id, worker_id, os.getpid()))
    if claim is not None:
        _attempt(site, claim)


def _attempt(site: Site, claim: Claim) -> None:
    about = {"job": claim.job_id, "unit": claim.id, "task": claim.task, "attempt": claim.attempt}
    try:
        answer = find_task(claim.task)(site, claim, **claim.arguments)
        kept = _patiently(lambda: site.ledger.commit(claim, answer))
    except Outage as error:
        log.warning("postponed: %s", error, extra=about)
        outage = str(error)
        _patiently(lambda: site.ledger.postpone(claim, outage))
    except Refusal as error:
        log.warning("refused: %s", error, extra=about)
        refusal = str(error)
        _patiently(lambda: site.ledger.fail(claim, refusal, final=True))
    except Exception as error:
        log.exception("failed", extra=about)
        fault = f"unexpected {type(error).__name__}: {error}"
        _patiently(lambda: site.ledger.fail(claim, fault))
    else:
        log.debug("committed" if kept else "discarded, being no longer current", extra=about)


def _patiently(transaction: Callable[[], T]) -> T:
    while True:
        try:
            return transaction()
        except DatabaseOutage as error:
            log.warning("%s", error)
            time.sleep(PAUSE_SECONDS)
