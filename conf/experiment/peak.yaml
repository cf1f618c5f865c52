# @package _global_
# How the ridge, its decay and the implicit ridge move the peak of the variance.
defaults:
  - override /kernel: poly
  - override /estimator: linearized

data:
  d: 200
  standardize_rows: true
  target: sin_norm
n: [log:5:100:10, lin:120:240:7, log:300:800:4]
ridge: [0.001, 0.01, 0.1]
ridge_decay: [0, 0.3333333333333333, 0.6666666666666666]
n_test: 500
trials: 30
extras: [variance_bound]

hydra:
  sweeper:
    params:
      estimator.gamma: 0,0.1,1
