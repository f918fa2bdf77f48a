"""The dashboard's pages: a blueprint for each area."""

from papilla.web.pages import (
    administration,
    datasets,
    entrance,
    jobs,
    models,
    overview,
    photographs,
    schedules,
    scoring,
)

AREAS = (
    entrance,
    overview,
    datasets,
    photographs,
    models,
    scoring,
    schedules,
    jobs,
    administration,
)
BLUEPRINTS = [area.pages for area in AREAS]
