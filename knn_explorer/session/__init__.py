"""One tab's view of a project: its settings and their stored forms, its actions and its data."""
