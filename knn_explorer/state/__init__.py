"""The settings and their stored forms, the visitor, their tables, and the workspace."""
