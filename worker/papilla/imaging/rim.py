"""The rim: the upright ellipse that the camera's circular stop leaves on a photograph."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1.0  # pixels between the rim and a point that lies on it
TRIALS = 40  # random ellipses through each boundary
FINALISTS = 8  # of those, the best are refitted
POINTS = 120  # kept of each boundary
SQUASHED = 1.05  # axes closer than this are a circle, measured roughly
MOST_SQUASHED = 2.2


@dataclass(frozen=True)
class Rim:
    centre: NDArray[np.float64]
    radii: NDArray[np.float64]  # along x and y; equal unless clearly squashed
    seen: float  # the share of its circumference along which it is a sharp edge

    def polygon(self, inset: float) -> NDArray[np.float64]:
        angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
        return self.centre + (self.radii - inset) * np.column_stack(
            [np.cos(angles), np.sin(angles)]
        )


def fit_rim(boundaries: list[NDArray]) -> Rim | None:
    """The ellipse on which most points lie, by random sample consensus with a fixed seed.

    Each boundary is (n, 2) points in order along the edge of the lit pixels at one threshold.
    They coincide on the rim, and scatter at notches, text, glare and shadows.
    """
    boundaries = [b[:: 1 + len(b) // POINTS].astype(float) for b in boundaries if len(b) >= 12]
    if not boundaries:
        return None
    points = np.concatenate(boundaries)
    random = np.random.default_rng(0)
    samples = np.concatenate([b[random.integers(len(b), size=(TRIALS, 4))] for b in boundaries])
    circle, circle_votes = _consensus(points, samples[:, :3], circular=True)
    ellipse, ellipse_votes = _consensus(points, samples, circular=False)
    # A short arc fits many ellipses, so the extra freedom has to earn its place.
    squashed = ellipse[2:].max() > SQUASHED * ellipse[2:].min()
    best = ellipse if squashed and ellipse_votes > 1.05 * circle_votes else circle
    # A rim is sharp, so that several boundaries meet on it; on a shadow's edge they lie apart.
    meeting = np.sum([_sectors_met(boundary, best) for boundary in boundaries], axis=0)
    return Rim(best[:2], best[2:], float((meeting >= min(2, len(boundaries))).mean()))


def _sectors_met(points: NDArray, ellipse: NDArray) -> NDArray[np.bool_]:
    """For each ten degrees of the ellipse, whether a point lies on it there."""
    on_rim = np.abs(_distances(points, ellipse[None])[0]) < TOLERANCE
    x, y = ((points[on_rim] - ellipse[:2]) / ellipse[2:]).T
    return np.histogram(np.arctan2(y, x), 36, (-np.pi, np.pi))[0] > 0


def _consensus(points: NDArray, samples: NDArray, circular: bool) -> tuple[NDArray, float]:
    """The best ellipse through a sample, refitted to the points on it, and its votes."""
    ellipses = _through(samples, circular)
    ellipses = ellipses[np.argsort(_votes(points, ellipses))[-FINALISTS:]]
    for _ in range(3):
        near = np.abs(_distances(points, ellipses)) < 1.5 * TOLERANCE
        ellipses = _through(points[None], circular, near[:, None])
    votes = _votes(points, ellipses)
    return ellipses[votes.argmax()], float(votes.max())


def _votes(points: NDArray, ellipses: NDArray) -> NDArray[np.float32]:
    """Points on an ellipse count for it. Those beyond count against: it would be a shadow."""
    distances = _distances(points, ellipses) / (1.5 * TOLERANCE)
    return np.maximum(1 - distances**2, 0).sum(axis=1) - 0.7 * (distances > 1.5).sum(axis=1)


def _through(points: NDArray, circular: bool, used: NDArray | bool = True) -> NDArray[np.float64]:
    """Least squares: (k, n, 2) points give (k, 4) rows of centre and radii."""
    x, y = points[..., 0], points[..., 1]
    # x^2 + y^2 = 2ax + 2by + c + (1 - k) y^2, where k is the squared ratio of the radii.
    terms = np.stack([2 * x, 2 * y, np.ones_like(x), y * y * (not circular)], axis=1) * used
    normal = terms @ terms.mT + 1e-6 * np.eye(4)
    a, b, c, flattening = np.linalg.solve(normal, terms @ (x * x + y * y)[..., None])[..., 0].T
    k = np.clip(1 - flattening, MOST_SQUASHED**-2, MOST_SQUASHED**2)
    radius = np.sqrt(np.maximum(c + a * a + b * b / k, 1e-6))
    return np.column_stack([a, b / k, radius, radius / np.sqrt(k)])


def _distances(points: NDArray, ellipses: NDArray) -> NDArray[np.float32]:
    """(ellipses, points), positive outside; close to the true distance near the ellipse."""
    centre_x, centre_y, radius_x, radius_y = ellipses.astype(np.float32).T[..., None]
    x, y = points.astype(np.float32).T
    reach = np.sqrt(((x - centre_x) / radius_x) ** 2 + ((y - centre_y) / radius_y) ** 2)
    return (reach - 1) * np.sqrt(radius_x * radius_y)
