"""Alembic runs this file on the connection that `papilla.migrations.apply` gives it."""

from alembic import context

from papilla.migrations.apply import metadata, render_type

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata(),
    render_as_batch=True,
    render_item=render_type,
)
with context.begin_transaction():
    context.run_migrations()
