"""The compiled inner loops of the indexes."""
