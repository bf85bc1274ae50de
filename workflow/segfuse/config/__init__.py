"""The config: defined once, and checked before any job starts."""
