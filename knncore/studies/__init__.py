"""One file a question about the data or the model."""
