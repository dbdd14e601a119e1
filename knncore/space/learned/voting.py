"""The vote that the learned metric is trained for."""

KERNEL = "exponential"
K = 50
"""The kernel fades far neighbours by itself, so K need only be generous."""
