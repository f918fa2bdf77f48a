"""Could the labels be told from how the photographs were taken, without looking at the disc?"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from papilla.learning.classifiers import Classifier
from papilla.learning.comparison import auc_difference
from papilla.learning.evaluation import Scores, auc_parts
from papilla.learning.ranking import auc
from papilla.learning.scorers import Scaling
from papilla.learning.table import Flags, Floats, Integers

MOST_CATEGORIES = 20
# A shortcut must be this good to matter: the best of several on a small cohort passes 0.5 by luck.
TELLING_AUC = 0.7
# The model is clearly better when it leads by this much, and the lead is beyond chance.
CLEAR_LEAD = 0.05
# No disease changes these cues, as it can the colour. When one is this good, the classes came
# from different cameras, and a lead proves nothing: features can see a camera better than they do.
CONFOUNDING_CUES = ("size", "aspect", "source")
CONFOUNDED_AUC = 0.8
TOGETHER = "size, aspect, source and mean colour"


def check_shortcut(
    labels: Flags,
    groups: Integers,
    scores: Scores,
    *,
    sizes: Integers,
    colours: Floats,
    sources: Sequence[Hashable],
    seed: int,
) -> dict[str, Any]:
    """Fit each cue, and all together, in the model's own folds, and compare the best with it.

    `scores` is the model's, from `summarise`. For each row, `sizes` has the file's width and
    height, `colours` its mean red, green and blue, and `sources` its dataset and camera.
    `sentence` gives the verdict, and belongs among the warnings when `rivals` is true.
    """
    labels = np.asarray(labels, bool)
    parts = auc_parts(labels, scores.fold)
    cues = _cues(np.asarray(sizes, float), np.asarray(colours, float), sources)
    held_out = {name: _cross_predict(values, labels, scores.fold) for name, values in cues.items()}
    aucs = {
        name: float(np.mean([auc(labels[rows], guesses[rows]) for rows in parts]))
        for name, guesses in held_out.items()
    }
    best = max(CONFOUNDING_CUES, key=lambda name: aucs[name])
    confounded = aucs[best] >= CONFOUNDED_AUC
    if not confounded:
        # One cue is the more useful thing to name, unless together they do noticeably better.
        best = max(aucs, key=lambda name: aucs[name] - 0.02 * (name == TOGETHER))
    lead = auc_difference(labels, groups, scores.probability, held_out[best], seed, parts)
    clear = lead["difference"] >= CLEAR_LEAD and lead["difference_ci"][0] > 0
    rivals = confounded or (aucs[best] >= TELLING_AUC and not clear)
    figures = f"AUC {aucs[best]:.3f} against the model's {lead['first_auc']:.3f}"
    if rivals:
        sentence = (
            f"Possible shortcut: a classifier given only the photographs' {best} "
            f"{'tells the classes apart' if clear else 'rivals the model'} ({figures}). The model "
            "may have learnt how the photographs were taken instead of the finding: test it on a "
            "cohort whose two classes come from the same cameras."
        )
    else:
        sentence = (
            f"The photographs' {TOGETHER} do not "
            f"{'rival the model' if clear else 'give the labels away'} (at best {figures})."
        )
    return {
        "rivals": rivals,
        "sentence": sentence,
        "cue": best,
        "auc": aucs[best],
        "cues": aucs,
        "model_auc": lead["first_auc"],
        "lead": lead["difference"],
        "lead_ci": lead["difference_ci"],
    }


def _cues(sizes: Floats, colours: Floats, sources: Sequence[Hashable]) -> dict[str, Floats]:
    aspects = np.log(sizes[:, 0] / sizes[:, 1]).round(2)
    hues = colours / np.maximum(colours.sum(axis=1, keepdims=True), 1e-9)
    cues = {
        "size": np.column_stack([np.log(sizes.prod(axis=1)), _one_hot(list(map(tuple, sizes)))]),
        "aspect": np.column_stack([aspects, _one_hot(aspects.tolist())]),
        "source": _one_hot(sources),
        "mean colour": np.column_stack([colours, hues, (colours - colours.mean(axis=0)) ** 2]),
    }
    return cues | {TOGETHER: np.hstack(list(cues.values()))}


def _one_hot(values: Sequence[Hashable]) -> Floats:
    common = [value for value, _ in Counter(values).most_common(MOST_CATEGORIES)]
    codes = {value: code for code, value in enumerate(common)}
    return np.eye(len(codes) + 1)[[codes.get(value, -1) for value in values], :-1]


def _cross_predict(values: Floats, labels: Flags, folds: Integers) -> Floats:
    """The held-out scores of a logistic regression."""
    guesses = np.zeros(len(labels))
    if not np.ptp(values, axis=0).any():
        return guesses
    classifier = Classifier("logistic", np.arange(values.shape[1]), np.ones(1))
    for fold in np.unique(folds):
        held_out = folds == fold
        scaling, scaled = Scaling.fit(values[~held_out])
        [scorer] = classifier.path(scaled, labels[~held_out])
        # Rounded, since BLAS can give equal rows scores that differ in the last bit.
        guesses[held_out] = scorer.score(scaling.apply(values[held_out])).round(9)
    return guesses
