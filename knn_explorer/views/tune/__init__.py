"""The parts of the Tune page. The report shares its asking and its sentences."""
