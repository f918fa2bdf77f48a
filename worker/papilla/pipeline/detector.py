"""A detector: a model with the recipe for its features. It needs no database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from papilla.imaging.outcomes import OK, NoResult, Unreadable
from papilla.learning.model import Model, at_prevalence
from papilla.pipeline.files import file_case
from papilla.pipeline.pool import map_in_processes
from papilla.pipeline.recipe import Recipe, require_current
from papilla.pipeline.stage import Case


@dataclass(frozen=True)
class Score:
    status: str  # ok, declined or failed
    reason: str | None = None
    probability: float | None = None
    decision: str | None = None  # positive or negative
    unfamiliar: bool | None = None  # unlike the photographs that the model was trained on
    explanation: dict[str, float] | None = None  # what each feature family adds to the log-odds


@dataclass(frozen=True)
class Detector:
    name: str
    meaning: str  # of a positive decision
    recipe: Recipe
    model: Model

    @classmethod
    def from_stored(
        cls, name: str, meaning: str, recipe: dict[str, Any], parameters: dict[str, Any]
    ) -> Self:
        require_current(name, recipe)
        return cls(name, meaning, Recipe.from_json(recipe), Model.from_json(parameters))

    def score_features(self, values: NDArray, prevalence: float | None = None) -> list[Score]:
        """For each row of features. `prevalence` moves the probabilities, not the decisions."""
        columns = (
            self.model.probability(values, prevalence).tolist(),
            np.where(self.model.decide(values), "positive", "negative").tolist(),
            self.model.unfamiliar(values).tolist(),
        )
        return [Score(OK, None, *verdicts) for verdicts in zip(*columns, strict=True)]

    def score_case(self, case: Case, prevalence: float | None = None) -> Score:
        return self._score(_measure(self.recipe, case), prevalence)

    def score_files(
        self, files: Sequence[Path], prevalence: float | None = None, workers: int | None = None
    ) -> Iterator[Score]:
        """In their order, on `workers` processes or every core."""
        at_prevalence(0.5, self.model.prevalence, prevalence)  # refuse a wrong one at once
        for measured in map_in_processes(
            partial(_measure_file, self.recipe), files, _lost, workers
        ):
            yield self._score(measured, prevalence)

    def _score(self, measured: NDArray | Score, prevalence: float | None) -> Score:
        if isinstance(measured, Score):
            return measured
        [score] = self.score_features(measured, prevalence)
        return replace(score, explanation=self.model.explain(measured))


def _measure(recipe: Recipe, case: Case) -> NDArray | Score:
    try:
        return np.fromiter(recipe.measure(case).values(), np.float32)
    except NoResult as verdict:
        return Score(verdict.status, str(verdict))


def _measure_file(recipe: Recipe, file: Path) -> NDArray | Score:
    return _measure(recipe, file_case(file, recipe.choices()))


def _lost(_: Path, reason: str) -> NDArray | Score:
    return Score(Unreadable.status, reason)
