"""Every accuracy figure, through the command line, on the public photographs."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.metrics import roc_auc_score

from benchmarks.cohorts import read_rows
from benchmarks.commands import Home, new_home

Row = dict[str, Any]

DISC_SETS = ("centres_idrid", "disc_idrid", "disc_drions", "disc_palm")
VESSEL_SETS = ("vessels_hrf", "vessels_chase")
PDR = ("--target", "nvd", "--meaning", "proliferative retinopathy, a stand-in for NVD")
PAPERS_CONTROLS = 20  # the edema paper set RFMiD 2.0's 20 edema photographs against 20 healthy


def segmentation(shared: Path) -> Iterator[Row]:
    """As the data's own scorer judges `papilla analyze`."""
    trials = [(name, "disc", method) for method in ("default", "paper") for name in DISC_SETS]
    for name, step, method in trials + [(name, "vessels", "default") for name in VESSEL_SETS]:
        with new_home() as home:
            folder, out = shared / "data" / name, home.folder / "out"
            options = ("--steps", step, "--disc-method", method)
            declined = home.run("analyze", folder / "images", "--out", out, *options).result[
                "declined"
            ]
            scores = json.loads(
                subprocess.check_output([sys.executable, shared / "score.py", folder, out])
            )
        found = {"located": scores.get("located"), "Dice": scores.get(f"{step.rstrip('s')}_dice")}
        yield {
            "set": name,
            "disc method": method,
            "scored": scores["photographs"],
            **found,
            "declined": declined,
        }


def detection(shared: Path, features: str) -> Iterator[Row]:
    data = shared / "data"
    with new_home() as home:
        _register(home, data)
        for cohort, arguments in (
            ("edema_crops", ("edema", "--dataset", "crops", "--test-dataset", "rfmid2")),
            ("PDR against healthy", ("nvd", "--dataset", "pdr-healthy")),
            ("PDR against all", ("nvd", "--dataset", "pdr-all")),
            ("RFMiD 2.0, 512 px", ("edema", "--dataset", "rfmid2", "--where", "size=512x512")),
            ("RFMiD 2.0, against healthy", ("edema", "--dataset", "rfmid2-healthy")),
            (
                "RFMiD 2.0, 20 against 20",
                ("edema", "--dataset", "rfmid2-healthy", "--where", _twenty(home)),
            ),
        ):
            result = home.run("train", *arguments, "--features", features).result
            yield _row(cohort, features, result)
            if "test" in result:
                yield _row("that model on RFMiD 2.0", features, result["test"])
            if cohort == "PDR against healthy":
                yield from _travel(home, data, result["model"], features)


def _register(home: Home, data: Path) -> None:
    home.run("dataset", "add", "crops", data / "edema_crops")
    home.run("dataset", "add", "rfmid2", data / "rfmid2")
    home.run("dataset", "add", "rfmid2-healthy", data / "rfmid2", "--controls", "WNL")
    home.run("dataset", "export", "rfmid2-healthy", home.folder / "rfmid2.csv")
    for name, sheet in (("pdr-all", "labels.csv"), ("pdr-healthy", "labels_pdr_vs_healthy.csv")):
        home.run("dataset", "add", name, data / "pdr_idrid", "--labels", sheet, *PDR)


def _rfmid2_files(home: Home, label: str) -> list[str]:
    return [row["file"] for row in read_rows(home.folder / "rfmid2.csv") if row["edema"] == label]


def _twenty(home: Home) -> str:
    """The condition for all edema photographs, and healthy ones spread evenly over the rest."""
    healthy = _rfmid2_files(home, "0")
    spread = [
        healthy[number * len(healthy) // PAPERS_CONTROLS] for number in range(PAPERS_CONTROLS)
    ]
    return "file=" + ",".join(_rfmid2_files(home, "1") + spread)


def _travel(home: Home, data: Path, model: str, features: str) -> Iterator[Row]:
    """IDRiD's positives, scored out of fold, against healthy eyes from three other clinics."""
    home.run("model", "export", model, file := home.folder / "model")
    members = json.loads(file.read_text())["model"]["members"]
    positives = [
        member["probability"]
        for member in members
        if member["positive"] and member["status"] == "ok"
    ]
    for clinic, files in {
        "HRF": sorted((data / "vessels_hrf" / "images").glob("*_h.jpg")),
        "CHASE_DB1": [data / "vessels_chase" / "images"],
        "RFMiD 2.0": [data / "rfmid2" / name for name in _rfmid2_files(home, "0")],
    }.items():
        result = home.run(
            "predict", model, *files, "--out", scores := home.folder / "scores.csv"
        ).result
        negatives = [float(row["probability"]) for row in read_rows(scores) if row["probability"]]
        auc = roc_auc_score([1] * len(positives) + [0] * len(negatives), positives + negatives)
        yield {
            "cohort": f"that model, against {clinic}'s healthy",
            "features": features,
            "used": f"{len(positives)} + {len(negatives)}",
            "declined": result["declined"],
            "AUC": f"{auc:.3f}",
            "specificity": f"{1 - result['positive'] / len(negatives):.3f}",
        }


def _row(cohort: str, features: str, result: Row) -> Row:
    return {
        "cohort": cohort,
        "features": features,
        "used": f"{result['positives']} + {result['used'] - result['positives']}",
        "declined": result["declined"],
        "AUC": "{:.3f} ({:.3f} to {:.3f})".format(result["auc"], *result["auc_ci"]),
        **{name: f"{result[name]:.3f}" for name in ("accuracy", "sensitivity", "specificity")},
        "shortcut": (shortcut := result.get("shortcut")) and shortcut["rivals"] and shortcut["cue"],
    }
