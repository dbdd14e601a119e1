"""Points become neighbours: one file an index, one shared interface."""
