"""The Data page: how the table was read, its health, its columns and its gaps."""
