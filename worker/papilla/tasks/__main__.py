"""A worker that ends with its command: `python -m papilla.tasks PARENT_PID PROCESSES`."""

import logging
import sys

from papilla.jobs.work import POOLS
from papilla.pipeline.processes import end_with_parent
from papilla.schema.settings import Settings
from papilla.tasks.worker import run_worker

if __name__ == "__main__":
    parent, processes = map(int, sys.argv[1:])
    end_with_parent(parent)
    logging.basicConfig(format="%(asctime)s %(process)d %(levelname)s %(message)s")
    sys.exit(run_worker(Settings.load(), POOLS, processes))
