"""The API under /api/v1: a blueprint for each area."""

from papilla.web.api import (
    accounts,
    administration,
    datasets,
    jobs,
    models,
    photographs,
    schedules,
    scoring,
    sources,
)

AREAS = (sources, datasets, photographs, jobs, models, scoring, schedules, accounts, administration)
BLUEPRINTS = [area.api for area in AREAS]
