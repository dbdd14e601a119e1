"""The Predict page: one row with its grounds, a file of rows, and added rows."""
