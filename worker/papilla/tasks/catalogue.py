"""The tasks that units name. Each is imported when first run, so a pool loads only what it uses.

A task takes the site, its claim and its arguments, and answers `Done` or `Wait`. It may run more
than once, so it writes to the database only through its answer, or in ways that bear repeating.
"""

import importlib
from collections.abc import Callable

from papilla.jobs.work import Done, Wait

MODULES = {
    "start_import": "importing",
    "import_files": "importing",
    "finish_batch": "importing",
    "finish_import": "importing",
    "measure_photograph": "measuring",
    "compute_parts": "measuring",
    "start_training": "fitting",
    "start_folds": "fitting",
    "fit_fold": "fitting",
    "fit_model": "fitting",
    "finish_training": "fitting",
    "start_study": "studying",
    "run_analysis": "studying",
    "finish_study": "studying",
    "start_scoring": "scoring",
    "finish_scoring": "scoring",
    "start_retraining": "retraining",
    "train_challenger": "retraining",
    "measure_holdout": "retraining",
    "judge_challenger": "retraining",
}


def find_task(name: str) -> Callable[..., Done | Wait]:
    return getattr(importlib.import_module(f"papilla.operations.{MODULES[name]}"), name)
