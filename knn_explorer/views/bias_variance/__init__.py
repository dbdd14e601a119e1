"""The parts of the Bias and variance page."""
