# @package _global_
# The data of synthetic_demo, with the cubic kernel itself.
defaults:
  - override /kernel: poly

data:
  d: 500
  design: orthogonal
  standardize_rows: true
  target: sin_norm
n: [10, 20, 50, 100, 200, 300, 400, 500, 600, 800, 1200, 2000]
ridge: 0.01
ridge_decay: [0.3333333333333333, 0.6666666666666666]
n_test: 500
trials: 5
extras: [variance_bound]
