"""Text columns: their words, and their meaning by a sentence-embedding model."""
