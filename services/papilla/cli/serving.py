"""`papilla up`, `web` and `user`."""

import click

COMMANDS: list[click.Command] = []
