"""The settings that only the dashboard has. docs/security.md describes each."""

from typing import Annotated

from pydantic import Field
from pydantic_settings import NoDecode

from papilla.schema.settings import CommaSeparated, Settings


class WebSettings(Settings):
    public_url: str | None = Field(default=None, pattern=r"^https?://[^/@\s]+/?$")
    trusted_hosts: Annotated[tuple[str, ...], NoDecode, CommaSeparated] = ()
    trusted_proxies: int = Field(default=0, ge=0, le=10)
    upload_gigabytes: float = Field(default=50, gt=0)
    upload_files: int = Field(default=200_000, ge=1)

    @property
    def behind_tls(self) -> bool:
        return (self.public_url or "").startswith("https:")

    def link(self, own_url: str, secret: str | None = None) -> str:
        """The dashboard's address, or a one-time link's. `own_url` serves without a public one."""
        return (self.public_url or own_url).rstrip("/") + (f"/welcome/{secret}" if secret else "")
