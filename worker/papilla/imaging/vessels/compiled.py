"""How the hot loops of the vessel analysis are compiled."""

import numba

# NumPy's error model drops the test for division by zero, which keeps a loop from vectorising.
# Without fast-math, a pixel's value does not depend on where in a vector it falls.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
