"""Run by `theta migrate`, which owns the connection, the transaction and the lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
