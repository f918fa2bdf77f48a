"""One photograph as people save it: on other backgrounds, padded, captioned or squashed."""

import cv2
import numpy as np

from papilla.imaging.photograph import Photograph


def saved(pixels, suffix=".bmp"):
    """RGB or grey pixels as a photograph."""
    pixels = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    return Photograph(cv2.imencode(suffix, pixels)[1].tobytes())


def on_background(pixels, colour, noise=0):
    outside = cv2.medianBlur(pixels.max(axis=2), 5) < 16
    background = np.random.default_rng(0).normal(colour, noise, pixels.shape).clip(0, 255)
    return np.where(outside[..., None], background, pixels).astype(np.uint8)


def padded(pixels, colour):
    return cv2.copyMakeBorder(pixels, 30, 110, 150, 20, cv2.BORDER_CONSTANT, value=colour)


def lettered(pixels, colour):
    pixels = pixels.copy()
    cv2.putText(pixels, "OD 45 2019-03-01", (4, len(pixels) - 12), 0, 0.6, colour, 2)
    return pixels


WHITE = (255, 255, 255)
# Each: what it does to the pixels, and so to a point: the shift, then the scale.
VARIANTS = {
    "clean": (lambda p: p, 0, 1),
    "white": (lambda p: on_background(p, 255), 0, 1),
    "grey": (lambda p: on_background(p, 128), 0, 1),
    "noisy": (lambda p: on_background(p, 14, noise=7), 0, 1),
    "dark": (lambda p: p // 4, 0, 1),
    "lettered": (lambda p: lettered(p, WHITE), 0, 1),
    "black padding": (lambda p: padded(p, (0, 0, 0)), (150, 30), 1),
    "white padding": (lambda p: padded(p, WHITE), (150, 30), 1),
    "blue padding": (lambda p: padded(p, (30, 60, 200)), (150, 30), 1),
    "captioned": (lambda p: lettered(padded(p, WHITE), (0, 0, 0)), (150, 30), 1),
    "narrowed": (lambda p: cv2.resize(p, None, fx=0.75, fy=1), 0, (0.75, 1)),
    "flattened": (lambda p: cv2.resize(p, None, fx=1, fy=0.8), 0, (1, 0.8)),
}
