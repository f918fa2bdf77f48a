"""Random training samples for each network: a picture, then its targets. NaN means unknown."""

import cv2
import numpy as np
from numpy.typing import NDArray

from papilla.imaging.disc.margin import OVERLAP, RAYS, Strip
from papilla.imaging.disc.networks import (
    FINDER_SIDE,
    FINDER_STRIDE,
    OUTLINER_SIDE,
    OUTLINER_SPAN,
    standardise,
)
from papilla.imaging.disc.shape import enclosed
from training.disc.camera import rephotograph
from training.disc.canvas import Canvas
from training.disc.disease import add_lesions, alter_disc, hide
from training.disc.examples import Example, circle_of
from training.disc.foreign import foreign_picture

Sample = tuple[NDArray, NDArray, NDArray]  # picture, maps, scores
CELLS = FINDER_SIDE // FINDER_STRIDE
USUAL_RADIUS = OUTLINER_SIDE / OUTLINER_SPAN / 2  # of a disc, in the outliner's crop
# How the outliner errs, by harmonic of the radius: the share of the true shape that it sees, and
# the relative size of its mistakes.
SHAPE_SEEN = np.array([1, 1, 1, 0.6, 0.4, 0.3, 0.2])
MISTAKES = np.array([1, 0.5, 0.4, 0.2, 0.12, 0.06, 0.04])


def framing(
    centre: NDArray, width: float, side: int, angle: float = 0, stretch: NDArray | tuple = (1, 1)
) -> NDArray[np.float64]:
    """The 2 x 3 map that shows `width` pixels around `centre`; a negative stretch mirrors."""
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * stretch * side / width
    return np.column_stack([linear, (side - 1) / 2 - linear @ centre])


def finder_sample(example: Example, rng: np.random.Generator) -> Sample:
    maps = np.full((3, CELLS, CELLS), np.nan)
    if rng.random() < 0.11:
        canvas = foreign_picture(rng, FINDER_SIDE)
        _cut_field(canvas, 0.3)
        return _finish(canvas, 12), maps, np.array([0, 0])

    assert example.outline is not None
    stretch = rng.choice([-1, 1], 2) * np.exp(rng.normal(0, 0.07, 2))
    angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.1 else rng.normal(0, 0.15)
    middle, width, rim_chance = _choose_field(example, rng)
    matrix = framing(middle, width, FINDER_SIDE, angle, stretch)
    canvas, outline = _show(example, matrix, FINDER_SIDE, rng)
    if canvas.chance(0.8) and _share_seen(canvas, outline) > 0.5:
        outline = alter_disc(canvas, outline)
    _cut_field(canvas, rim_chance)
    centre, radius = circle_of(outline)
    # Cuts and patches fall off the disc as well as on it, so that they give nothing away.
    if canvas.chance(0.2):
        _cut_near(canvas, centre, radius * canvas.between(-3.5, 3))
    if canvas.retina.mean() < 0.15:
        return finder_sample(example, rng)
    seen = _share_seen(canvas, outline)
    if radius < 20 and canvas.chance(0.12):
        size = radius * canvas.between(1.4, 2.4)
        if canvas.chance(0.45):
            hide(canvas, centre, size)
            seen = 0
        elif np.linalg.norm((elsewhere := canvas.anywhere()) - centre) > 2 * size + radius:
            hide(canvas, elsewhere, size)
    if canvas.chance(0.35):
        add_lesions(canvas, min(radius, 16), canvas.fill(outline))
    if seen > 0.5:
        ramp = (np.arange(CELLS) + 0.5) * FINDER_STRIDE - 0.5
        distance = np.hypot(ramp - centre[0], ramp[:, None] - centre[1])
        near = np.exp(-0.5 * (distance / max(0.25 * radius, 0.55 * FINDER_STRIDE)) ** 2)
        maps[0], maps[1] = near / near.sum(), np.log(radius)
        if example.right_eye is not None and abs(angle) < 0.5:
            maps[2] = example.right_eye == (stretch[0] > 0)
    in_view = 1 if seen > 0.5 else 0 if seen < 0.15 else np.nan
    return _finish(canvas, radius), maps, np.array([1, in_view])


def outliner_sample(example: Example, rng: np.random.Generator) -> Sample:
    nothing = np.full((1, OUTLINER_SIDE // 2, OUTLINER_SIDE // 2), np.nan), np.array([0])
    if rng.random() < 0.045:
        return _finish(foreign_picture(rng, OUTLINER_SIDE), USUAL_RADIUS), *nothing

    assert example.outline is not None
    centre, radius = circle_of(example.outline)
    on_disc = rng.random() < 0.87
    miss = radius * (rng.uniform(0.03, 0.25) if rng.random() < 0.8 else 0.5)
    middle = centre + rng.normal(0, miss, 2) if on_disc else _decoy(example, rng)
    width = (
        2 * radius * OUTLINER_SPAN * np.exp(rng.normal(0.03, 0.13 if rng.random() < 0.7 else 0.25))
    )
    if not on_disc:
        width *= np.exp(rng.uniform(-0.5, 0.7))
    canvas, outline = _crop(example, middle, width, rng)
    if on_disc:
        outline = alter_disc(canvas, outline)
    _cut_crop(canvas)
    if canvas.retina.mean() < 0.25:
        return outliner_sample(example, rng)
    if not on_disc:
        if canvas.chance(0.5):
            add_lesions(canvas, USUAL_RADIUS * 0.7, np.zeros(1, np.float32))
        return _finish(canvas, USUAL_RADIUS), *nothing
    disc = canvas.fill(outline)
    if canvas.chance(0.15):
        add_lesions(canvas, USUAL_RADIUS * 0.4, disc)
    target = cv2.resize(disc, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return _finish(canvas, USUAL_RADIUS), target[None], np.array([1])


def refiner_sample(example: Example, rng: np.random.Generator) -> Sample:
    """Altered less than the outliner's, as the refiner must learn what real margins look like."""
    assert example.outline is not None
    centre, radius = circle_of(example.outline)
    width = 2 * radius * OUTLINER_SPAN * np.exp(rng.normal(0, 0.06))
    canvas, outline = _crop(example, centre, width, rng)
    if canvas.chance(0.6):
        outline = alter_disc(canvas, outline)
    _cut_crop(canvas)
    if canvas.chance(0.1):
        add_lesions(canvas, USUAL_RADIUS * 0.4, canvas.fill(outline))
    rephotograph(canvas, USUAL_RADIUS, spoiled_chance=0.4)
    strip = _mistaken(outline, canvas.between(0.025, 0.09), rng)
    pixels, retina = strip.unroll(cv2.merge(list(canvas.planes.astype(np.uint8))), canvas.retina)
    picture = standardise(np.array(cv2.split(pixels), np.float32), retina)
    return picture, strip.fill(outline)[None], np.empty(0)


def _mistaken(outline: NDArray, error: float, rng: np.random.Generator) -> Strip:
    """The strip along an outline as the outliner might draw it, wrong by about `error` radii."""
    centre, radius = circle_of(outline)
    true = Strip.along(outline, centre + rng.normal(0, 0.3 * error * radius, 2))
    waves = np.fft.rfft(true.radii[OVERLAP:-OVERLAP], norm="forward")[: len(MISTAKES)] * SHAPE_SEEN
    waves += rng.normal(0, error * radius, (len(MISTAKES), 2)) @ [1, 1j] * MISTAKES
    radii = np.fft.irfft(waves, RAYS, norm="forward").clip(min=1)
    return Strip(true.centre, np.pad(radii, OVERLAP, mode="wrap"))


def _show(
    example: Example, matrix: NDArray, side: int, rng: np.random.Generator
) -> tuple[Canvas, NDArray]:
    """The example and its outline under a `framing`."""
    assert example.outline is not None
    return Canvas(*example.warp(matrix, side), rng), example.outline @ matrix[:, :2].T + matrix[
        :, 2
    ]


def _crop(
    example: Example, middle: NDArray, width: float, rng: np.random.Generator
) -> tuple[Canvas, NDArray]:
    """A crop of the outliner's size, tilted, turned and mirrored at random."""
    tilt = np.exp(rng.normal(0, 0.07))
    angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.3 else rng.normal(0, 0.3)
    stretch = rng.choice([-1, 1], 2) * (1 / tilt, tilt)
    return _show(example, framing(middle, width, OUTLINER_SIDE, angle, stretch), OUTLINER_SIDE, rng)


def _share_seen(canvas: Canvas, outline: NDArray) -> float:
    seen = enclosed(outline, canvas.side, canvas.side) & canvas.retina
    return np.count_nonzero(seen) / cv2.contourArea(outline.astype(np.float32))


def _choose_field(example: Example, rng: np.random.Generator) -> tuple[NDArray, float, float]:
    """The middle and width of a view, and the chance that it has a round rim of its own."""
    assert example.outline is not None
    side = len(example.levels[0])
    centre, radius = circle_of(example.outline)
    middle, kind = np.full(2, side / 2), rng.random()
    if kind < 0.42:  # the whole field, or as small as a wider one would show it
        return middle + rng.normal(0, 0.03 * side, 2), side * rng.uniform(0.9, 1.35), 0.1
    if kind < 0.64:  # a narrower field, anywhere from the macula to the disc
        middle += (centre - middle) * rng.uniform(0, 1.1) + rng.normal(0, 0.05 * side, 2)
        return middle, side * rng.uniform(0.5, 1), 0.6
    if kind < 0.85:  # a crop of the disc
        width = 2 * radius * np.exp(rng.uniform(np.log(1.25), np.log(4.5)))
        return centre + rng.normal(0, 0.1 * width, 2), width, 0.1
    away = middle + (middle - centre) * rng.uniform(0, 0.8) + rng.normal(0, 0.13 * side, 2)
    return away, side * rng.uniform(0.25, 0.85), 0.5


def _decoy(example: Example, rng: np.random.Generator) -> NDArray:
    """A bright place away from the disc."""
    assert example.outline is not None
    centre, radius = circle_of(example.outline)
    points = rng.integers(len(example.levels[0]), size=(int(2 ** rng.uniform(1, 7)), 2))
    _, green, _, retina = example.levels[0][points[:, 1], points[:, 0]].T
    allowed = (np.linalg.norm(points - centre, axis=1) > 2.5 * radius) & (retina > 0)
    return points[(green * allowed).argmax()] if allowed.any() else _decoy(example, rng)


def _cut_field(canvas: Canvas, rim_chance: float) -> None:
    x, y = canvas.offsets(np.full(2, (canvas.side - 1) / 2))
    if canvas.chance(rim_chance):
        canvas.retina &= x**2 + y**2 < (canvas.side / 2) ** 2
    if canvas.chance(0.25):
        canvas.retina &= abs(y if canvas.chance(0.8) else x) < canvas.side * canvas.between(
            0.3, 0.5
        )


def _cut_crop(canvas: Canvas) -> None:
    """Perhaps brings the field's rim, or the edges of a tight crop, close to the disc."""
    if canvas.chance(0.15):
        _cut_near(canvas, np.full(2, OUTLINER_SIDE / 2), canvas.between(20, 60))
    if canvas.chance(0.06):
        canvas.retina &= np.pad(np.ones((92, 92), bool), (OUTLINER_SIDE - 92) // 2)


def _cut_near(canvas: Canvas, point: NDArray, margin: float) -> None:
    """Ends the field `margin` pixels outward of a point; short of it if negative."""
    outward = point - canvas.side / 2 + canvas.rng.normal(0, 0.15 * canvas.side, 2)
    angle = np.arctan2(outward[1], outward[0])
    if canvas.chance(0.6):
        angle = round(angle / (np.pi / 2)) * np.pi / 2
    x, y = canvas.offsets(point)
    canvas.retina &= x * np.cos(angle) + y * np.sin(angle) < margin


def _finish(canvas: Canvas, radius: float) -> NDArray[np.float32]:
    rephotograph(canvas, radius)
    return standardise(canvas.planes, canvas.retina)
