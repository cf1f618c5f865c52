"""`estimator=blend`: a weighted mean of small Gaussian processes. docs/blend.md has the recipe."""
