"""Pictures for people to look at: masks as PNG, and photographs with what was found drawn on."""

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.disc.shape import Disc
from papilla.imaging.photograph import Photograph
from papilla.imaging.view import View

DISC_COLOUR, VESSEL_COLOUR = (80, 255, 120), (0, 220, 255)  # RGB; neither occurs in a retina


def mask_png(mask: NDArray[np.bool_]) -> bytes:
    options = [cv2.IMWRITE_PNG_BILEVEL, 1, cv2.IMWRITE_PNG_COMPRESSION, 1]
    options += [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", mask.view(np.uint8), options)[1].tobytes()


def jpeg(pixels: NDArray[np.uint8]) -> bytes:
    """Of RGB pixels, with none of the original file's metadata."""
    blue_first = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def fit_within(photograph: Photograph, side: int) -> NDArray[np.uint8]:
    """A copy of the whole photograph whose longer side is `side` pixels."""
    scale = side / max(photograph.width, photograph.height)
    size = [max(1, round(scale * length)) for length in (photograph.width, photograph.height)]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(photograph.pixels(scale), size, interpolation=method))


def overlay(
    photograph: Photograph, side: int, disc: Disc, vessels: tuple[View, NDArray[np.bool_]] | None
) -> NDArray[np.uint8]:
    """`fit_within`, with the disc's outline and a view's vessel mask."""
    picture = fit_within(photograph, side)
    height, width = picture.shape[:2]
    scale = np.array([width / photograph.width, height / photograph.height])
    if vessels:
        view, mask = vessels
        x, y = (np.array([view.x, view.y]) + 0.5) * scale - 0.5
        scaled = View(x, y, view.width * scale[0], view.height * scale[1], view.side)
        marked = scaled.project(mask, width, height)
        picture[marked] = 0.45 * picture[marked] + 0.55 * np.array(VESSEL_COLOUR)
    outline = np.round(16 * ((np.array(disc.outline) + 0.5) * scale - 0.5)).astype(np.int32)
    cv2.polylines(picture, [outline], True, DISC_COLOUR, max(1, side // 600), cv2.LINE_AA, shift=4)
    return picture
