"""Multiscale AM-FM."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

BANDS = {"H": 1, "M": 2, "L": 4, "VL": 8, "U": 16, "LPF": 32}
COMBINATIONS = (
    "H+M+L+VL+U",
    "LPF",
    "VL",
    "L",
    "M",
    "H+M+L+VL+U+LPF",
    "U+LPF",
    "VL+U",
    "L+VL",
    "M+L",
    "H+M",
    "H",
)


def maps(
    green: NDArray[np.uint8], valid: NDArray[np.bool_], combination: str
) -> tuple[NDArray, NDArray, NDArray]:
    edges = [np.pi / BANDS[band] for band in combination.split("+")]
    v, u = np.meshgrid(*[2 * np.pi * fft.fftfreq(len(green))] * 2, indexing="ij")
    reach = np.maximum(abs(u), abs(v))
    z = fft.ifft2(
        fft.fft2(green / np.float32(255))
        * ((u >= 0) & (reach <= max(edges)) & (reach > min(edges) / 2))
    )
    fy, fx = (np.angle(np.roll(z, -1, axis) * z.conj()) for axis in (0, 1))
    return abs(z) * valid, np.hypot(fx, fy) * valid, np.arctan2(fy, fx) % np.pi * valid
