"""Running `papilla` commands in a throwaway home, with their time and memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.usage import peak_memory

PAPILLA = str(Path(sys.executable).with_name("papilla"))


@dataclass(frozen=True)
class Timed:
    seconds: float  # by the wall clock
    megabytes: float  # the peak of the largest of its processes
    result: dict[str, Any]


@dataclass(frozen=True)
class Home:
    folder: Path

    @property
    def environment(self) -> dict[str, str]:
        others = {name: value for name, value in os.environ.items() if "PAPILLA_" not in name}
        return others | {"PAPILLA_HOME": str(self.folder / "home")}

    def run(self, *arguments: object) -> Timed:
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            command = [PAPILLA, *map(str, arguments), "--json"]
            process = subprocess.Popen(command, env=self.environment, stdout=output, stderr=errors)
            with peak_memory(process.pid) as peak:
                status = process.wait()
                seconds = time.perf_counter() - start
            output.seek(0), errors.seek(0)
            if status:
                raise RuntimeError(errors.read().decode())
            text = output.read()
        return Timed(seconds, peak[0], json.loads(text) if text.startswith(b"{") else {})


@contextmanager
def new_home() -> Iterator[Home]:
    with tempfile.TemporaryDirectory() as folder:
        yield Home(Path(folder))
