"""Adaptive vessel segmentation in overlapping windows."""

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.vessels.region import SIDE

WINDOW, STRIDE = 200, 50
STARTS = (*range(0, SIDE - WINDOW, STRIDE), SIDE - WINDOW)
BOXES = [np.s_[top : top + WINDOW, left : left + WINDOW] for top in STARTS for left in STARTS]
WINDOWS = len(BOXES)


def segment_windows(
    green: NDArray[np.uint8], valid: NDArray[np.bool_], disc_mask: NDArray[np.bool_], indices: range
) -> tuple[NDArray[np.bool_], NDArray[np.uint8]]:
    smooth = cv2.GaussianBlur(green.astype(np.float32), (0, 0), 2)
    dark = (smooth < 0.95 * cv2.blur(smooth, (61, 61))) & valid
    return np.array([dark[BOXES[i]] for i in indices]), np.ones(len(indices), np.uint8)


def merge_windows(
    masks: NDArray[np.bool_], valid: NDArray[np.bool_], disc_mask: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    votes, cover = np.zeros((2, SIDE, SIDE), np.uint8)
    for box, mask in zip(BOXES, masks, strict=True):
        votes[box] += mask
        cover[box] += 1
    return (2 * votes >= cover) & valid
