"""The dashboard's pages: a blueprint for each area."""

from papilla.web.pages import entrance

BLUEPRINTS = [entrance.pages]
