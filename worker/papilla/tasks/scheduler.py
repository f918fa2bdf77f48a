"""The scheduler: it fires due schedules. Any number may run, and each firing happens once."""

import logging
import signal
import threading

from papilla.operations.schedules import fire_due
from papilla.operations.site import Site
from papilla.schema.errors import Outage
from papilla.tasks.heartbeat import beat

ROUND_SECONDS = 1

log = logging.getLogger(__name__)


def run_scheduler(site: Site) -> None:
    """Until SIGTERM or Ctrl-C."""
    stop = threading.Event()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: stop.set())
    while not stop.is_set():
        try:
            for job_id in fire_due(site):
                log.info("fired a schedule", extra={"job": job_id})
            beat(site.settings, "scheduler")
        except Outage as error:
            log.warning("%s", error)
        stop.wait(ROUND_SECONDS)
