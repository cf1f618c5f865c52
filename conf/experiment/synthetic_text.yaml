# @package _global_
# The synthetic curves as the talk's text describes them: Gaussian rows with harmonic variances
# and f = sin‖x‖². The cubic kernel runs both linearized and as it is.
defaults:
  - override /kernel: poly

data:
  d: 500
  target: sin_sqnorm
estimator:
  gamma: 0
n: [10, 20, 50, 100, 200, 300, 400, 500, 600, 800, 1200, 2000]
ridge: 0.01
ridge_decay: [0.3333333333333333, 0.6666666666666666]
n_test: 500
trials: 5
extras: [variance_bound]

hydra:
  sweeper:
    params:
      estimator: linearized,krr
