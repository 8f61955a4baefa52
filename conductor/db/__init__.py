"""Database helpers that every app shares, and what is particular to SQLite and PostgreSQL."""
