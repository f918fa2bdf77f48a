"""Decoding a photograph, upright and at no more resolution than a step needs."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from papilla.imaging.outcomes import Unreadable


class Photograph:
    """The bytes of one image file, decoded on demand. Raises `Unreadable`."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._decoded: dict[int, NDArray[np.uint8]] = {}
        try:
            image = Image.open(io.BytesIO(data))
        except OSError as error:
            raise Unreadable("not an image") from error
        turned = image.getexif().get(0x0112, 1) > 4
        self.width, self.height = image.size[::-1] if turned else image.size

    def pixels(self, scale: float = 1.0) -> NDArray[np.uint8]:
        """The whole upright photograph as (rows, columns, 3) RGB, at `scale` of its size or more."""
        reduction = max(r for r in (1, 2, 4, 8) if r == 1 or r * scale <= 1)
        if reduction not in self._decoded:
            image = Image.open(io.BytesIO(self._data))
            image.draft("RGB", (image.width // reduction, image.height // reduction))
            try:
                self._decoded[reduction] = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
            except OSError as error:
                raise Unreadable(str(error)) from error
        return self._decoded[reduction]

    @property
    def in_colour(self) -> bool:
        """False for greyscale (red-free) photographs, however the file stores them."""
        small = self.pixels(1 / 8).astype(np.int16)
        return bool(np.abs(small[..., 0] - small[..., 1]).mean() > 2)
