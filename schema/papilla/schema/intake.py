"""How photographs may reach the dashboard: the places that admins allow, and uploads."""

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from papilla.schema.base import ID, NEVER_REUSE_IDS, Base, Created, Key

ROOT, HOST = "root", "host"


class Allowance(Base):
    __tablename__ = "allowances"
    __table_args__ = (UniqueConstraint("kind", "value"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    kind: Mapped[str]  # root or host
    value: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[Created]


class Upload(Base):
    """Files that are staged under the home until they have been registered."""

    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True)  # its folder's name
    author: Mapped[str]
    files: Mapped[int] = mapped_column(default=0)
    size: Mapped[int] = mapped_column(BigInteger, default=0)
    job_id: Mapped[int | None] = mapped_column(ID, ForeignKey("jobs.id", ondelete="SET NULL"))
    touched_at: Mapped[Created]
