"""Writing the audit trail after each request, so that no view can forget to."""

import logging
from contextlib import suppress

from flask import Response, g, request
from werkzeug.exceptions import HTTPException

from papilla.operations.accounts.audit import record
from papilla.schema.base import plain
from papilla.schema.errors import Outage
from papilla.web.access import rule_of
from papilla.web.context import site

LONGEST_VALUE = 300  # characters

log = logging.getLogger(__name__)


def note(**details: object) -> None:
    """Add to what the trail says about this request."""
    g.details = g.get("details", {}) | details


def write_trail(response: Response) -> Response:
    """Every change, every refusal for want of a role, and the reading that views mark."""
    rule = rule_of(request.endpoint)
    author = g.user.name if g.get("user") else g.get("claimant")
    if not (rule and author and request.endpoint):
        return response
    changes = request.method not in ("GET", "HEAD", "OPTIONS")
    if response.status_code == 403 or (changes if rule.audited is None else rule.audited):
        action = request.endpoint.rpartition(".")[2].replace("_", " ")
        succeeded = response.status_code < 400
        details = _details(rule.takes_file)
        try:
            with site().database.write() as session:
                record(session, author, action, details, request.remote_addr, succeeded)
        except Outage as error:
            log.error("not in the audit trail: %s by %s: %s", action, author, error)
    return response


def _text(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return plain(text[:LONGEST_VALUE])


def _details(takes_file: bool) -> dict[str, str]:
    said = request.args.to_dict()
    with suppress(HTTPException):  # the body is too large, or is not JSON
        said |= {} if takes_file else request.get_json()
    said = dict(list(said.items())[:30]) | (request.view_args or {}) | g.get("details", {})
    return {
        _text(name): _text(value)
        for name, value in said.items()
        if value not in (None, "", []) and "password" not in name and name != "secret"
    }
