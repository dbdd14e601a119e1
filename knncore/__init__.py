"""Exact nearest neighbours, with one search for every K."""

from knncore.errors import KNNError

__all__ = ["KNNError"]
