"""The Data page: how the table was read, its columns, and its health."""
