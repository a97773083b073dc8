"""The database itself: connections, locks, tables and migrations."""
