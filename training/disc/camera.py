"""Other cameras and worse photographers."""

import cv2
import numpy as np

from training.disc.canvas import Canvas, blur, step


def rephotograph(canvas: Canvas, radius: float, spoiled_chance: float = 0.8) -> None:
    """Change the colour, and perhaps spoil light, focus and noise. `radius` is a disc's here."""
    spoiled = canvas.chance(spoiled_chance)
    if spoiled:
        _light(canvas, radius)
    _colour(canvas)
    if spoiled and canvas.chance(0.3):
        canvas.planes = blur(canvas.planes, 0.4 + radius * 0.14 * canvas.between(0, 1) ** 3)
    elif canvas.chance(0.4):
        detail = canvas.planes - blur(canvas.planes, canvas.between(0.7, 2.5))
        canvas.planes += detail * canvas.between(0.3, 1.8)
    if spoiled and canvas.chance(0.35):
        grain, strength = canvas.between(0.3, 0.9), 5 * canvas.between(0.1, 1) ** 2
        canvas.planes += np.array([canvas.texture(grain) for _ in range(3)]) * strength
    levels = np.clip(canvas.planes, 0, 255).astype(np.uint8)
    if canvas.chance(0.12):
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(canvas.between(40, 90))]
        _, coded = cv2.imencode(".jpg", cv2.merge(list(levels[::-1])), quality)
        levels = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR_RGB)).transpose(2, 0, 1)
    if canvas.chance(0.12):  # red-free, or colour saved as grey
        grey = levels[1] if canvas.chance(0.6) else levels.mean(axis=0).round()
        levels = np.array([grey] * 3)
    canvas.planes = np.ascontiguousarray(levels, np.float32)


def _light(canvas: Canvas, radius: float) -> None:
    if canvas.chance(0.6):
        canvas.planes *= np.exp(canvas.texture(canvas.side / 4) * canvas.between(0, 0.25))
    if canvas.chance(0.3):
        distance = canvas.blob(canvas.side / 4 + canvas.anywhere() / 2, canvas.side / 2)
        canvas.planes *= np.exp(-(distance**2) * canvas.between(0.1, 1.1))
    if canvas.chance(0.25):  # haze
        veil = canvas.mean(canvas.retina) * 0.6 + canvas.colour(45, 45, 45, 0.3)
        canvas.paint(veil, step(canvas.texture(canvas.side / 4) + 1, 2) * canvas.between(0.2, 0.8))
    if canvas.chance(0.15):  # flare from the pupil's edge
        distance = canvas.blob(canvas.side / 4 + canvas.anywhere() / 2, canvas.side * 0.6)
        flare = step(distance - 1, canvas.between(0.05, 0.3)) * canvas.between(0.2, 0.8)
        canvas.paint(canvas.colour(220, 210, 190, 0.2), flare)
    if canvas.chance(0.2):  # a reflection from the lens: a spot or a ring
        distance = canvas.blob(canvas.anywhere(), radius * canvas.between(0.2, 1.1))
        edge = 0.3 - abs(distance - 0.8) if canvas.chance(0.4) else 1 - distance
        glare = step(edge, canvas.between(0.1, 0.5)) * canvas.between(0.2, 1)
        canvas.planes += canvas.colour(90, 90, 90, 0.2) * glare


def _colour(canvas: Canvas) -> None:
    if canvas.chance(0.15):
        return
    mixing = np.eye(3) + canvas.rng.normal(0, 0.05, (3, 3))
    mixing += (np.array([0.35, 0.5, 0.15]) - mixing) * canvas.between(-0.2, 0.6)
    mixing[2] += (np.array([0, 1, 0]) - mixing[2]) * canvas.between(0, 1) ** 2
    levels = np.maximum(np.tensordot(mixing.astype(np.float32), canvas.planes, 1), 0.5) / 160
    gamma = canvas.colour(1, 1, 1, 0.1) * float(np.exp(canvas.between(-0.45, 0.55)))
    exposure = canvas.between(0.12, 0.6) if canvas.chance(0.12) else canvas.between(0.65, 1.4)
    canvas.planes = np.exp(np.log(levels) * gamma) * (canvas.colour(160, 160, 160, 0.12) * exposure)
