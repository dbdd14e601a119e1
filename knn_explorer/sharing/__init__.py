"""Ways to take a view away: a link, a settings file, a report and a script."""
