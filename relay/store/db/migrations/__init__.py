"""Forward-only steps, run by Alembic when the database is opened."""
