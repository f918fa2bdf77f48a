"""The API under /api/v1: a blueprint for each area."""

BLUEPRINTS: list = []
