"""Stored results. Nothing here imports a component, so old results always open."""
