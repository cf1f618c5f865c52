"""From an experiment's settings to its stored trials."""
