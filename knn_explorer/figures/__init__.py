"""Pure functions from a study's result to a Plotly figure."""
