"""Where work lasts: projects, their history and their records, in SQLite and plain files."""
