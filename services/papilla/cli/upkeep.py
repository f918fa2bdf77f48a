"""Looking after a site."""

import click

COMMANDS: list[click.Command] = []
