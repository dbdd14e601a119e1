"""A map of the rows, laid out from the model's own neighbour graph."""
