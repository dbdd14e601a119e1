"""The controls, layout and text that every page is built from."""
