# @package _global_
# With λ ∝ 1/√n, early stopping's error falls as n^(−r) on a target of smoothness r. That of ridge
# regression falls no faster than 1/n. There is no noise, so the test MSE is the squared bias.
defaults:
  - override /kernel: linear

data:
  d: 60
  decay: polynomial
  target: source
  noise: 0
n: log:100:25600:9
ridge: 0.02
ridge_decay: 0.5
n_test: 500
trials: 10
decomposition: none

hydra:
  sweeper:
    params:
      data.smoothness: 0.5,1.5,2
      estimator: krr,gradient_flow
