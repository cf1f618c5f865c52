"""The Gaussian-process core of `tuned`, `ard` and `blend`, on plain tensors."""
