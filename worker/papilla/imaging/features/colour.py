"""Colour and sharpness: a swollen disc is redder, duller and blurred."""

import cv2
import numpy as np
from numpy.typing import NDArray

NAMES = ("sharpness", "hue", "saturation", "brightness", "intensity", "a", "b")
EXTRA_NAMES = ("lightness_deviation", "a_deviation", "b_deviation")


def measure(
    pixels: NDArray[np.uint8], grey: NDArray[np.uint8], disc: NDArray[np.bool_]
) -> dict[str, float]:
    """Means over the disc. Hue is in degrees from red; intensities are from 0 to 1."""
    chosen = pixels[disc][None].astype(np.float32) / 255
    hue, saturation, brightness = cv2.cvtColor(chosen, cv2.COLOR_RGB2HSV)[0].T
    lightness, a, b = cv2.cvtColor(chosen, cv2.COLOR_RGB2Lab)[0].T
    # A retina's hues lie on both sides of red, where the angle wraps around.
    angle = np.radians(hue)
    return {
        "sharpness": np.hypot(*np.gradient(grey / np.float32(255)))[disc].mean(),
        "hue": np.degrees(np.arctan2(np.sin(angle) @ saturation, np.cos(angle) @ saturation)),
        "saturation": saturation.mean(),
        "brightness": brightness.mean(),
        "intensity": grey[disc].mean() / 255,
        "a": a.mean(),
        "b": b.mean(),
        "lightness_deviation": lightness.std(),
        "a_deviation": a.std(),
        "b_deviation": b.std(),
    }
