"""Reading users' files and frames as tables."""
