"""Dark ridges: a quick map of the vessels, for the edema paper's steps."""

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.laplace import fill


def log_level(channel: NDArray[np.uint8], inside: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Log intensity, whose differences do not change with exposure, continued past the field."""
    floor = 1 + 0.1 * cv2.mean(channel, inside.view(np.uint8))[0]  # or shadows would be all noise
    return fill(np.log(channel.astype(np.float32) + floor), ~inside)


def ridge_depth(level: NDArray[np.float32], widths: tuple[float, ...]) -> NDArray[np.float32]:
    """How much darker each pixel is than both sides of a line through it.

    `widths` are those of the vessels sought, in pixels, widest last.
    """
    depth = np.zeros_like(level)
    for width in widths:
        sigma = width / 2.5
        smooth = cv2.GaussianBlur(level, (0, 0), sigma)
        xx = cv2.Sobel(smooth, -1, 2, 0, ksize=1)
        yy = cv2.Sobel(smooth, -1, 0, 2, ksize=1)
        xy = cv2.Sobel(smooth, -1, 1, 1, scale=0.25)
        mean, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy**2)
        # The curvature across a line, less that along it, which a spot has too.
        np.maximum(depth, 2 * sigma**2 * (mean + spread - np.abs(mean - spread)), out=depth)
    # The foot of a bright edge curves too, but is not darker than its other side.
    return np.minimum(depth, hollows(level, widths[-1]))


def hollows(level: NDArray[np.float32], width: float) -> NDArray[np.float32]:
    """How far each pixel lies below the closing that wipes out lines up to `width` wide."""
    shape = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(width) + 1,) * 2)
    return cv2.morphologyEx(cv2.GaussianBlur(level, (0, 0), 0.7), cv2.MORPH_BLACKHAT, shape)
