"""The `.knn` file: its container, its values and the model in it."""
