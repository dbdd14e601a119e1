"""All that depends on numba's private parts. Check it when the pinned version changes."""
