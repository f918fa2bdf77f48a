"""What each network is, what it is asked to learn, and the loop that teaches it."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from papilla.imaging.disc import margin
from papilla.imaging.disc.networks import FINDER_SIDE, OUTLINER_SIDE
from training.disc.examples import Example
from training.disc.network import Network
from training.disc.samples import Sample, finder_sample, outliner_sample, refiner_sample

BATCH = 16
RATE = 0.012
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    name: str
    shape: tuple[int, int]  # of its pictures
    build: Callable[[], Network]
    accepts: Callable[[Example], bool]
    sample: Callable[[Example, np.random.Generator], Sample]
    map_losses: Callable[[Tensor, Tensor], list[Tensor]]
    shares: dict[str, float]  # how often each source is drawn


def fit(task: Task, network: Network, examples: list[Example], steps: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    examples = [example for example in examples if task.accepts(example)]
    sizes = Counter(example.source for example in examples)
    log.info("%s: %d steps on %s", task.name, steps, dict(sizes))
    odds = np.array([task.shares[example.source] / sizes[example.source] for example in examples])
    kernels = [value for value in network.parameters() if value.ndim == 2]
    others = [value for value in network.parameters() if value.ndim != 2]
    optimisers = [
        torch.optim.Muon(kernels, lr=RATE, weight_decay=0.03, momentum=0.9, ns_steps=4),
        torch.optim.AdamW(others, lr=RATE / 2, weight_decay=0, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda n: min((n + 1) / 40, 1 - n / steps))
        for each in optimisers
    ]
    network.train()
    history = []
    for done in range(1, steps + 1):
        chosen = rng.choice(len(examples), BATCH, p=odds / odds.sum())
        samples = [task.sample(examples[index], rng) for index in chosen]
        pictures, true_maps, true_scores = (
            torch.from_numpy(np.array(part, np.float32)) for part in zip(*samples, strict=True)
        )
        maps, scores = infer(network, pictures)
        losses = torch.stack([*task.map_losses(maps, true_maps), _entropy(scores, true_scores)])
        network.zero_grad()
        losses.sum().backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        history.append(losses.detach().numpy())
        if done % 250 == 0:
            log.info("%s %d: losses %s", task.name, done, np.mean(history[-250:], axis=0).round(3))
    network.eval()


def infer(network: Network, pictures: Tensor) -> tuple[Tensor, Tensor]:
    with torch.autocast("cpu", torch.bfloat16):
        return network(pictures.to(torch.bfloat16, memory_format=torch.channels_last))


def _entropy(logits: Tensor, truth: Tensor, weight: Tensor | float = 1.0) -> Tensor:
    """Cross-entropy over the known targets."""
    each = functional.binary_cross_entropy_with_logits(logits, truth.nan_to_num(), reduction="none")
    weight = ~truth.isnan() * weight
    return (each * weight).sum() / weight.sum().clamp(min=1)


def _finder_losses(maps: Tensor, truth: Tensor) -> list[Tensor]:
    near = truth[:, 0].nan_to_num()
    belief = maps[:, 0].flatten(1).log_softmax(dim=1)
    place = functional.kl_div(belief, near.flatten(1), reduction="batchmean")
    size = ((maps[:, 1] - truth[:, 1].nan_to_num()).abs() * near).sum() / len(maps)
    return [place, size, 0.3 * _entropy(maps[:, 2], truth[:, 2], near)]


def _outliner_losses(maps: Tensor, truth: Tensor) -> list[Tensor]:
    known = ~truth[:, 0, 0, 0].isnan()
    found, disc = maps[known].sigmoid(), truth[known]
    mismatch = (found - disc).abs().sum((1, 2, 3)) / (found + disc).sum((1, 2, 3))
    return [5 * _entropy(maps, truth), 3 * mismatch.mean()]


def _refiner_losses(maps: Tensor, truth: Tensor) -> list[Tensor]:
    radial_error = (maps.sigmoid() - truth).mean(dim=2).abs()
    return [5 * _entropy(maps, truth), 10 * radial_error.mean()]


FINDER = Task(
    "finder",
    (FINDER_SIDE, FINDER_SIDE),
    partial(Network, (16, 32, 48, 80, 96), rises=2, maps=3, scores=2),
    lambda example: example.outline is not None,
    finder_sample,
    _finder_losses,
    {
        "disc_idrid": 3,
        "centres_idrid": 30,
        "vessels_hrf": 7,
        "vessels_chase": 7,
        "rfmid2": 50,
        "synthetic": 3,
    },
)
OUTLINER = Task(
    "outliner",
    (OUTLINER_SIDE, OUTLINER_SIDE),
    partial(Network, (16, 32, 48, 80, 96), rises=4, maps=1, scores=1),
    lambda example: example.outlined,
    outliner_sample,
    _outliner_losses,
    {
        "disc_idrid": 40,
        "centres_idrid": 16,
        "vessels_hrf": 6,
        "vessels_chase": 5,
        "rfmid2": 31,
        "synthetic": 2,
    },
)
REFINER = Task(
    "refiner",
    margin.SHAPE,
    partial(Network, (16, 32, 48, 64), rises=3, maps=1, scores=0),
    OUTLINER.accepts,
    refiner_sample,
    _refiner_losses,
    # Mostly experts' masks, since the others can teach only what the outliner knows.
    OUTLINER.shares | {"disc_idrid": 180},
)
