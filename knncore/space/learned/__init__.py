"""The learned metric: neighbourhood components analysis over one vector for each feature."""
