"""The ways to solve a system for many cells at once."""
