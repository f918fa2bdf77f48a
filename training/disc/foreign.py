"""Synthetic pictures that show no fundus: clutter, textures, print and noise."""

import string

import cv2
import numpy as np

from training.disc.canvas import Canvas, step


def foreign_picture(rng: np.random.Generator, side: int) -> Canvas:
    canvas = Canvas(np.zeros((3, side, side), np.float32), np.ones((side, side), bool), rng)
    canvas.planes += _any_colour(canvas)
    layers = (_clouds, _clouds, _patches, _clutter, _clutter, _print, _ball, _waves, _bend)
    for index in rng.integers(len(layers), size=rng.integers(1, 6)):
        layers[index](canvas)
    if canvas.chance(0.4):
        _ball(canvas)
    if canvas.chance(0.15):  # a silhouette or a poster
        canvas.planes = step(canvas.planes - canvas.planes.mean(), 2) * 255
    return canvas


def _any_colour(canvas: Canvas) -> np.ndarray:
    warm = canvas.chance(0.4)
    tint = (
        canvas.colour(1.3, 0.8, 0.5, 0.2)
        if warm
        else canvas.colour(1, 1, 1, canvas.between(0, 0.7))
    )
    return np.minimum(tint * canvas.between(5, 230), 255)


def _clouds(canvas: Canvas) -> None:
    slope, grains = canvas.between(-0.4, 1), (0.35, 1, 2, 4, 8, 16, 32)
    clouds = sum(canvas.texture(grain) * grain**slope for grain in grains) + np.float32(0)
    canvas.planes += clouds / clouds.std() * canvas.colour(1, 1, 1, 0.3) * canvas.between(3, 50)


def _patches(canvas: Canvas) -> None:
    grain = 2 ** canvas.between(0, 4.5)
    if canvas.chance(0.3):
        canvas.paint(_any_colour(canvas), canvas.strands(grain))
    else:
        edge = canvas.texture(grain) + 0.2 * canvas.texture(grain / 4) - canvas.between(0, 2)
        canvas.paint(_any_colour(canvas), step(edge, canvas.between(0.02, 0.5)))


def _ball(canvas: Canvas) -> None:
    """A round thing is not yet a disc."""
    centre = canvas.side / 2 + (canvas.anywhere() - canvas.side / 2) * canvas.between(0, 0.9)
    radius = canvas.side * canvas.between(0.05, 0.3)
    edge = 1 - canvas.blob(centre, radius) + canvas.texture(radius / 3) * canvas.between(0, 0.08)
    if canvas.chance(0.3):
        canvas.paint(_any_colour(canvas) / 2, step(edge + canvas.between(0.1, 0.5), 0.2))
    colour = canvas.mean(canvas.retina) * canvas.between(0.3, 1) + _any_colour(canvas) * 0.7
    mottle = 1 + canvas.texture(radius * canvas.between(0.02, 0.3)) * canvas.between(0, 0.15)
    canvas.paint(colour * mottle, step(edge, 0.02 * 15 ** canvas.between(0, 1)))


def _waves(canvas: Canvas) -> None:
    """Stripes, rings and spokes, or at their slowest a gradient of hue."""
    x, y = canvas.offsets(canvas.anywhere())
    slant = x * canvas.between(-1, 1) + y * canvas.between(-1, 1)
    phase = (slant, np.hypot(x, y), np.arctan2(y, x) * 30)[canvas.rng.integers(3)]
    phase = phase / 2 ** canvas.between(0, 6) + canvas.colour(9, 9, 9, 0.2 * canvas.chance(0.5))
    canvas.planes += step(np.sin(phase), canvas.between(0.1, 1)) * canvas.between(-100, 150)


def _bend(canvas: Canvas) -> None:
    """Turns straight edges into the curves of natural things."""
    grain = 2 ** canvas.between(2, 4.5)
    x, y = (ramp + canvas.texture(grain) * grain * 0.6 for ramp in canvas.offsets(np.zeros(2)))
    bent = [cv2.remap(p, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT) for p in canvas.planes]
    canvas.planes = np.array(bent)


def _clutter(canvas: Canvas) -> None:
    """Overlapping shapes of all sizes, which share the statistics of everyday scenes."""
    picture = cv2.merge(list(np.clip(canvas.planes, 0, 255).astype(np.uint8)))
    rng, count = canvas.rng, int(2 ** canvas.between(1, 7.5))
    sizes = np.sort(canvas.side * 2 ** rng.uniform(-6, -1, count))[::-1]
    colours = (_any_colour(canvas).ravel() * 0.5 + rng.uniform(-40, 140, (count, 1))) * rng.normal(
        1, 0.12, (count, 3)
    )
    for size, colour, kind in zip(
        sizes, colours.tolist(), rng.integers(4, size=count), strict=True
    ):
        corners = (canvas.anywhere() + rng.normal(0, size, (4, 2))).astype(np.int32)
        first, second = corners[:2].tolist()
        if kind == 0:
            cv2.circle(picture, first, int(size), colour, -1, cv2.LINE_AA)
        elif kind == 1:
            cv2.rectangle(picture, first, second, colour, -1)
        elif kind == 2:
            cv2.fillPoly(picture, [corners], colour, cv2.LINE_AA)
        else:
            cv2.line(picture, first, canvas.anywhere().astype(int).tolist(), colour, 1, cv2.LINE_AA)
    canvas.planes = np.array(cv2.split(picture), np.float32)


def _print(canvas: Canvas) -> None:
    ink, height = np.zeros(canvas.retina.shape, np.uint8), int(2 ** canvas.between(2.5, 5.5))
    for baseline in range(height, canvas.side, int(height * canvas.between(1, 3))):
        text = "".join(canvas.rng.choice(list(string.ascii_letters + " " * 10), 300 // height))
        cv2.putText(ink, text, (2, baseline), cv2.FONT_HERSHEY_SIMPLEX, height / 30, 255)
    canvas.paint(_any_colour(canvas), ink.astype(np.float32) / 255)
