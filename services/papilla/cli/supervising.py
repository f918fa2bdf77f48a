"""Keeping several commands running until SIGTERM, and leaving none of them behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import click

from papilla.schema.errors import Refusal

GRACE_SECONDS = 20  # for work in hand; the ledger gives what is cut short to the next worker
STEADY_SECONDS = 30  # a role that ran for so long is restarted at once
LONGEST_PAUSE = 15
MOST_FALSE_STARTS = 5  # of a role that has never run steadily


class Role:
    """One `papilla` command, in a process group of its own."""

    def __init__(self, arguments: Sequence[str], descriptors: Sequence[int] = ()) -> None:
        self._arguments, self._descriptors = arguments, descriptors
        self._process: subprocess.Popen | None = None
        self._due = 0.0  # when it is to start, or did
        self._false_starts, self._proven = 0, False

    def tend(self) -> None:
        now = time.monotonic()
        if self._process is None:
            if now >= self._due:
                self._start()
        elif (status := self._process.poll()) is not None:
            self.kill()
            steady = now - self._due > STEADY_SECONDS
            self._false_starts = 0 if steady else self._false_starts + 1
            self._proven |= steady
            name = self._arguments[0]
            if self._false_starts == MOST_FALSE_STARTS and not self._proven:
                raise Refusal(f"The {name} keeps stopping. Its messages above say why.")
            click.echo(f"The {name} stopped (status {status}), and is started again.", err=True)
            self._due = now + min(2**self._false_starts - 1, LONGEST_PAUSE)

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def terminate(self) -> None:
        if self._process:
            self._process.terminate()

    def kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError, PermissionError):  # macOS, for a group of zombies
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    def _start(self) -> None:
        self._due = time.monotonic()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "papilla.cli.child", str(os.getpid()), *self._arguments],
            stdin=subprocess.DEVNULL,
            pass_fds=self._descriptors,
            start_new_session=True,
        )


def supervise(roles: Sequence[Role]) -> None:
    """A second signal cuts the grace short."""
    stop = threading.Event()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if ending != signal.SIGHUP or signal.getsignal(ending) != signal.SIG_IGN:  # under nohup
            signal.signal(ending, lambda *_: stop.set())
    try:
        while not stop.is_set():
            for role in roles:
                role.tend()
            time.sleep(0.2)
    finally:
        stop.clear()
        for role in roles:
            role.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(Role.is_running, roles)) and time.monotonic() < deadline:
            if stop.is_set():
                break
            time.sleep(0.1)
        for role in roles:
            role.kill()
