"""A worker that ends with its command: `python -m papilla.tasks PARENT_PID [PROCESSES]`."""

import sys

from papilla.jobs.work import POOLS
from papilla.schema.settings import Settings
from papilla.tasks.logs import configure_logging
from papilla.tasks.worker import run_worker

if __name__ == "__main__":
    parent, *processes = map(int, sys.argv[1:])
    configure_logging()
    run_worker(Settings.load(), POOLS, next(iter(processes), None), parent)
