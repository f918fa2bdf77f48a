"""The blueprint that pages are declared on."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from flask import render_template

from papilla.schema.users import VIEWER
from papilla.web.access import allow
from papilla.web.api.shapes import Area, Query
from papilla.web.context import View, reading


class Pages(Area):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name}_pages", __name__, enable_openapi=False)

    def page(
        self,
        path: str,
        template: str,
        query: type[Query] | None = None,
        role: str = VIEWER,
        audited: bool = False,
    ) -> Callable[[View], View]:
        """For a view that takes a session and returns what its template shows."""

        def declare(view: View) -> View:
            @wraps(view)
            def render(**arguments: Any) -> str:
                shown = reading(view)(**arguments)
                return render_template(template, **{"query": arguments.get("query")} | shown)

            checked = self.query(query)(render) if query else render
            return self.get(path)(allow(role, audited=audited)(checked))

        return declare
