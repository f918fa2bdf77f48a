"""Settings, the database, and its tables: a file for each aggregate."""
