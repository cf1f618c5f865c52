"""Tensors in, fits out."""
