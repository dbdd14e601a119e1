"""Files and built-in sets become a Dataset."""
