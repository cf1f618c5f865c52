# @package _global_
# The RBF interpolant beside its linearization on YearPredictionMSD, under two scalings.
defaults:
  - override /data: yearmsd

n: [5, lin:10:100:10, 120, lin:150:500:8]
ridge: 0
n_test: 1000
trials: 20
resamples: 4
extras: [variance_bound]

hydra:
  sweeper:
    params:
      data.scale: range,standard
      estimator: interpolant,linearized
