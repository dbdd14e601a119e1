"""A table's rows become points, under a scaling and a metric."""
