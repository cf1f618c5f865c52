# @package _global_
# The eigenvalues of K beside those of βXXᵀ/d on YearPredictionMSD, under two scalings.
defaults:
  - override /data: yearmsd
  - override /estimator: interpolant

n: 500
spectrum: 500
n_test: 100
trials: 9
decomposition: none

hydra:
  sweeper:
    params:
      data.scale: range,standard
      kernel: poly,rbf
