"""A plain pool of processes, for work that needs no ledger."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from papilla.pipeline.processes import cores, end_with_parent, keep_freed_memory, use_one_thread
from papilla.schema.errors import Refusal

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 8  # items handed out per process beyond the one that is awaited


def map_in_processes(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    on_failure: Callable[[Item, str], Result],
    workers: int | None = None,
) -> Iterator[Result]:
    """`work` of each item, in order; `on_failure` of one that raises or kills its process."""

    def outcome(item: Item, future: Future[Result]) -> Result:
        try:
            return future.result()
        except BrokenProcessPool:
            return on_failure(item, "it ended the process that was working on it")
        except Refusal:
            raise
        except Exception as error:
            return on_failure(item, f"unexpected {type(error).__name__}: {error}")

    def submit(pool: ProcessPoolExecutor, item: Item) -> Future[Result]:
        try:
            return pool.submit(work, item)
        except BrokenProcessPool as error:
            lost: Future[Result] = Future()
            lost.set_exception(error)
            return lost

    size = min(workers or cores(), len(items))
    done = 0
    while done < len(items):
        with _pool(size) as pool:
            coming = (submit(pool, item) for item in items[done:])
            futures = deque(islice(coming, size * AHEAD))
            while futures and not isinstance(futures[0].exception(), BrokenProcessPool):
                futures.extend(islice(coming, 1))
                yield outcome(items[done], futures.popleft())
                done += 1
        if futures:  # a process died: only alone can this item be blamed for it
            with _pool(1) as pool:
                yield outcome(items[done], submit(pool, items[done]))
            done += 1


@contextmanager
def _pool(size: int) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(size, initializer=_prepare)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    end_with_parent(os.getppid())
    use_one_thread()
    keep_freed_memory()
