# @package _global_
# The synthetic curves as the authors' demo computes them: standardised rows, a target that is
# constant on them, and the cubic kernel linearized without its implicit ridge.
defaults:
  - override /kernel: poly
  - override /estimator: linearized

data:
  d: 500
  design: orthogonal
  standardize_rows: true
  target: sin_norm
estimator:
  gamma: 0
n: [10, 20, 30, 40, 50, 100, 200, 300, 400, 450, 480, 520, 550, 600, 700, 784, 900, 1000, 1200, 1500, 2000]
ridge: 0.01
ridge_decay: [0.3333333333333333, 0.6666666666666666]
n_test: 2500
trials: 10
extras: [variance_bound]
