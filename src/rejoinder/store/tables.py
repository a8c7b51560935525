"""The database's tables as they are today. `migrations.py` creates them."""

import sqlalchemy as sa

metadata = sa.MetaData()

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),  # the order of first import
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("started", sa.Text),
    sa.Column("record", sa.Text, nullable=False),  # the conversation as JSON
)

forgotten = sa.Table(
    "forgotten",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, primary_key=True),
)
