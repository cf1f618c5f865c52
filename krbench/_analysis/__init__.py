"""Scores, spectra and theory."""
