"""Which search is fastest here, from what size, and what a tree does to get there."""
