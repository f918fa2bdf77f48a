"""Starting a Celery worker with its minder."""

import logging
import os
import secrets
import signal
import socket
import threading
from collections.abc import Sequence
from ctypes import c_int
from functools import cache
from multiprocessing import get_context
from multiprocessing.connection import wait

from celery import signals

from papilla.jobs.broker import RUN_UNIT, make_app
from papilla.jobs.work import queue_name
from papilla.operations.site import Site
from papilla.pipeline.finding import build
from papilla.pipeline.processes import end_with_parent, use_one_thread
from papilla.schema.settings import Settings
from papilla.tasks.minder import Minder
from papilla.tasks.units import run_unit


def run_worker(settings: Settings, pools: Sequence[str], processes: int) -> int:
    """Serve the pools until SIGTERM, then finish the units in hand. Returns the exit status."""
    use_one_thread()
    Site.open(settings).database.close()  # no connection may cross a fork
    pid = os.getpid()
    worker_id = f"{socket.gethostname()}-{pid}-{secrets.token_hex(3)}"
    queues = [queue_name(pool, build()) for pool in pools]
    slots = _start_minder(settings, worker_id, queues, processes)

    app = make_app(settings)
    site = cache(lambda: Site(settings))  # first called in each child, after the fork

    @app.task(name=RUN_UNIT, shared=False)
    def run(unit_id: int) -> None:
        run_unit(site(), worker_id, unit_id)

    @signals.worker_process_init.connect
    def prepare_child(**_: object) -> None:
        end_with_parent(pid)

    @signals.worker_shutting_down.connect
    def drain(**_: object) -> None:
        slots.value = 0

    @signals.setup_logging.connect
    def keep_our_logging(**_: object) -> None:
        """Celery leaves logging alone once anything listens to this signal."""

    worker = app.Worker(
        hostname=worker_id,
        queues=queues,
        concurrency=processes,
        pool="prefork",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return worker.exitcode or 0


def _start_minder(settings: Settings, worker_id: str, queues: list[str], processes: int) -> c_int:
    context = get_context("fork")
    slots = context.RawValue(c_int, processes)
    minder = Minder(settings, worker_id, os.getpid(), queues, slots)
    alive, held = context.Pipe(duplex=False)
    # Not a `Process`: this one would await that at exit, while the minder awaits this one's end.
    if os.fork() == 0:
        try:
            minder.run()
        except Exception:
            logging.getLogger(__name__).exception("the minder failed")
        finally:
            os._exit(0)
    held.close()

    def stop_without_minder() -> None:
        wait([alive])
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_without_minder, daemon=True).start()
    return slots
