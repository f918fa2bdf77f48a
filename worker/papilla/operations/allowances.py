"""The server folders and private hosts that an admin has allowed photographs to come from."""

from pathlib import Path

from papilla.operations.site import Site


def allowed_roots(site: Site) -> tuple[Path, ...]:
    return site.settings.allowed_roots


def allowed_hosts(site: Site) -> tuple[str, ...]:
    return site.settings.allowed_hosts
