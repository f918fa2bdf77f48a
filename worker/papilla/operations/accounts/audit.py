"""The audit trail: who changed, opened or took away what, and when."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from papilla.operations.paging import Page
from papilla.schema.base import Json
from papilla.schema.users import AuditEvent


def record(
    session: Session,
    author: str,
    action: str,
    details: Json,
    address: str | None = None,
    succeeded: bool = True,
) -> None:
    what = {"action": action, "details": details, "succeeded": succeeded}
    session.add(AuditEvent(author=author, address=address, **what))


def audit_trail(session: Session, page: Page, author: str | None = None) -> Json:
    """Newest first."""
    events = select(AuditEvent).order_by(AuditEvent.id.desc())
    return page.of_query(session, events.filter_by(author=author) if author else events, _describe)


def _describe(event: AuditEvent) -> Json:
    told = ("author", "address", "action", "details", "succeeded")
    at = event.created_at.isoformat(timespec="seconds")
    return {"at": at} | {name: getattr(event, name) for name in told}
