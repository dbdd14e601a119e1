"""Benchmarks of the search algorithms, LSH's recall curve, and a trace of the KD-tree."""
