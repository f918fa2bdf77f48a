"""What a finding declares. Each module of `papilla.pipeline.findings` holds one, as `FINDING`."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from papilla.learning.protocol import Protocol
from papilla.pipeline import findings
from papilla.pipeline.stage import Stage
from papilla.schema.digests import digest
from papilla.schema.errors import Refusal


@dataclass(frozen=True)
class FeatureGroup:
    """The leading values of a stage's vector."""

    stage: Stage
    names: Callable[[int], Sequence[str]]  # given the length of the whole vector
    spare_names: Callable[[], Sequence[str]] = (
        tuple  # of the values after those, which only mRMR sees
    )


@dataclass(frozen=True)
class Finding:
    name: str
    meaning: str  # of a positive label, unless a dataset says otherwise
    aliases: tuple[str, ...]  # its names in label sheets and class folders
    features: Mapping[str, tuple[FeatureGroup, ...]]  # by the name that `--features` takes
    protocol: Protocol


@cache
def all_findings() -> dict[str, Finding]:
    modules = pkgutil.iter_modules(findings.__path__, f"{findings.__name__}.")
    declared = (importlib.import_module(module.name).FINDING for module in modules)
    return {finding.name: finding for finding in declared}


def get_finding(name: str) -> Finding:
    if finding := all_findings().get(name.lower()):
        return finding
    raise Refusal(f"There is no finding {name!r}. Choose from: {', '.join(all_findings())}.")


def finding_aliases() -> dict[str, tuple[str, ...]]:
    return {name: finding.aliases for name, finding in all_findings().items()}


@cache
def all_stages() -> dict[str, Stage]:
    return {
        stage.name: stage
        for finding in all_findings().values()
        for groups in finding.features.values()
        for group in groups
        for stage in group.stage.lineage()
    }


@cache
def build() -> str:
    """The same for two installations only if all their stages compute the same."""
    return digest({name: stage.version for name, stage in all_stages().items()})[:8]
