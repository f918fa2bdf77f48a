"""A recipe: all that decides a model's features, so that it scores with those it was trained on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

from papilla.pipeline.finding import FeatureGroup, get_finding
from papilla.pipeline.stage import DISC_METHODS, Case, Choices, Stage
from papilla.schema.errors import Refusal

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Recipe:
    finding: str
    features: str = "paper"
    disc_method: str = "default"

    def __post_init__(self) -> None:
        for kind, choice, known in (
            ("feature set", self.features, get_finding(self.finding).features),
            ("disc method", self.disc_method, DISC_METHODS),
        ):
            if choice not in known:
                raise Refusal(f"There is no {kind} {choice!r}. Choose from: {', '.join(known)}.")

    @property
    def groups(self) -> tuple[FeatureGroup, ...]:
        return get_finding(self.finding).features[self.features]

    @property
    def stages(self) -> list[Stage]:
        """Those that give its vectors."""
        return [group.stage for group in self.groups]

    @property
    def versions(self) -> dict[str, int]:
        return {step.name: step.version for stage in self.stages for step in stage.lineage()}

    def choices(self, manual_disc: Sequence[float] | None = None) -> Choices:
        return Choices(self.disc_method, tuple(map(float, manual_disc)) if manual_disc else None)

    def names(self, vectors: Sequence["NDArray"]) -> list[list[str]]:
        """The features' names in each group, given one photograph's vector from each stage."""
        pairs = zip(self.groups, vectors, strict=True)
        return [list(group.names(len(vector))) for group, vector in pairs]

    def measure(self, case: Case) -> dict[str, float]:
        """One photograph's features by name. Raises `NoResult`."""
        vectors = [case[stage]["vector"] for stage in self.stages]
        return {
            name: value
            for names, vector in zip(self.names(vectors), vectors, strict=True)
            for name, value in zip(names, vector, strict=False)
        }

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"versions": self.versions}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The same choices with today's stages, which `is_current` compares with the stored."""
        return cls(**{name: value for name, value in stored.items() if name != "versions"})

    @classmethod
    def is_current(cls, stored: dict[str, Any]) -> bool:
        return cls.from_json(stored).versions == stored["versions"]
