"""Work in progress: jobs, the worker processes that run them, and the cache of their results."""
