"""How the hot loops of the vessel analysis are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    # NumPy's error model drops the test for division by zero, which keeps a loop from vectorising.
    # Without fast-math, a pixel's value does not depend on where in a vector it falls.
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled.enable_caching()
    return compiled
