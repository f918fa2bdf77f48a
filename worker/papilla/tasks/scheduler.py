"""The scheduler: it fires due schedules. Any number may run, and each firing happens once."""

import logging
import signal
import time

from papilla.operations.scheduling.schedules import fire_due
from papilla.operations.site import Site
from papilla.schema.errors import Outage
from papilla.tasks.heartbeat import beat

ROUND_SECONDS = 1

log = logging.getLogger(__name__)


def run_scheduler(site: Site) -> None:
    """Until SIGTERM or Ctrl-C."""
    signals: list[int] = []
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda number, _: signals.append(number))
    while not signals:
        try:
            for job_id in fire_due(site):
                log.info("fired a schedule", extra={"job": job_id})
            beat(site.settings, "scheduler")
        except Outage as error:
            log.warning("%s", error)
        time.sleep(ROUND_SECONDS)
