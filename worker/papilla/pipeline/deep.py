"""The stage that embeds the disc's region with a pretrained encoder. It needs the `deep` extra."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from papilla.pipeline.disc import DISC
from papilla.pipeline.finding import FeatureGroup
from papilla.pipeline.stage import Case, Output, Stage
from papilla.schema.digests import digest
from papilla.schema.errors import Refusal

if TYPE_CHECKING:
    from numpy.typing import NDArray

DEFAULT_ENCODER = "facebook/dinov2-small"
ENCODER_FILES = ("*.json", "*.safetensors")  # no pickle and no code


def deep_stage(finding: str, version: int, portrait: Callable[[Case], "NDArray"]) -> Stage:
    """`portrait` draws what the encoder is shown."""

    def embed(case: Case) -> Output:
        folder = encoder_folder(case.choices.encoder, case.choices.encoder_revision)
        from papilla.imaging.features.encoder import load_encoder  # only now known to be there

        return {"vector": load_encoder(folder).embed(portrait(case))}

    return Stage(f"{finding}_deep", version, embed, (DISC,), lambda chosen: chosen.encoder_revision)


def with_deep(paper: FeatureGroup, stage: Stage) -> dict[str, tuple[FeatureGroup, ...]]:
    """A finding's three feature sets."""
    deep = FeatureGroup(stage, _names)
    return {"paper": (paper,), "deep": (deep,), "combined": (paper, deep)}


def pin_encoder(name: str | None) -> tuple[str, str]:
    """An encoder's hub name or absolute folder, and the revision that names its exact weights."""
    name = name or DEFAULT_ENCODER
    folder = _locate(name, None)
    return str(folder) if Path(name).expanduser().is_dir() else name, _revision(folder)


@cache
def encoder_folder(name: str, revision: str) -> Path:
    folder = _locate(name, revision)
    if _revision(folder) != revision:
        raise Refusal(f"The encoder {name} no longer has the weights that the model was made with.")
    return folder


def _names(length: int) -> Sequence[str]:
    return [f"deep_{index:04}" for index in range(length)]


def _locate(name: str, revision: str | None) -> Path:
    if not all(map(find_spec, ("torch", "transformers"))):
        raise Refusal(
            "The deep and combined features need the `deep` extra. In Papilla's folder, run: "
            'pip install ".[deep]"'
        )
    if (folder := Path(name).expanduser()).is_dir():
        return folder.resolve()
    from huggingface_hub import snapshot_download, utils

    if revision:  # each of a pool's processes would draw its own
        utils.disable_progress_bars()
    try:
        commit = revision and revision.partition("+")[0]
        return Path(snapshot_download(name, revision=commit, allow_patterns=list(ENCODER_FILES)))
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise Refusal(
            f"The encoder {name} is no folder, and cannot be downloaded: {cause}"
        ) from None


def _revision(folder: Path) -> str:
    """The folder's name, which for a download is the hub's commit, and a digest of its files."""
    files = sorted(file for pattern in ENCODER_FILES for file in folder.glob(pattern))
    if not any(file.suffix == ".safetensors" for file in files):
        raise Refusal(f"The encoder in {folder} has no .safetensors weights.")
    hashes = []
    for file in files:
        with file.open("rb") as stream:
            hashes.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return f"{folder.name}+{digest(hashes)}"
