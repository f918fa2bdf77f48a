"""What stages have computed. A key names the original, the stage, and all that it depends on."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from papilla.schema.base import Base, Json


class Intermediate(Base):
    """A stage's output. Its arrays are in the store, and only this row vouches for them."""

    __tablename__ = "intermediates"

    key: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(
        ForeignKey("originals.sha256", ondelete="CASCADE"), index=True
    )
    facts: Mapped[Json]
    checksums: Mapped[Json]  # of its arrays, by name


class Features(Base):
    """A feature stage's vector for one original, or the reason that there is none."""

    __tablename__ = "features"

    key: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(
        ForeignKey("originals.sha256", ondelete="CASCADE"), index=True
    )
    status: Mapped[str]  # ok, declined or failed
    reason: Mapped[str | None]
    vector: Mapped[bytes | None]  # little-endian float32
