# @package _global_
# The variance, its bound and the spectra when the features' variances are 1/i, 1/i² and exp(-i).
defaults:
  - override /kernel: poly
  - override /estimator: linearized

data:
  d: 200
n: log:10:1000:15
ridge: 0.01
ridge_decay: [0.3333333333333333, 0.6666666666666666]
n_test: 500
trials: 5
extras: [variance_bound]
spectrum: 400

hydra:
  sweeper:
    params:
      data.decay: harmonic,polynomial,exponential
