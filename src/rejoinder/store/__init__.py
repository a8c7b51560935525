"""What a workspace keeps on disk: the database, the model folders and the reports.

The modules that are named for a table take a connection from `sqlite` or `postgres`, and work on
either. A suggestion needs only `backend`, `revisions` (or `polling_cache`) and `models`. Those
must not import SQLAlchemy, which would add a quarter of a second to the first one.
"""
