"""Neighbours become votes, means, medians and explanations."""
