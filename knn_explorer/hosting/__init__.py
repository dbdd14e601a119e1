"""What lets many people share one server: options, budgets, the team folder, a cluster."""
