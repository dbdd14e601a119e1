"""One package a page: its computing, sentences and figures."""
