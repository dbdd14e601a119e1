"""Side-by-side timings against the peers, with the results checked equal."""
