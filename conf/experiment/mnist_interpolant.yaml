# @package _global_
# The RBF interpolant beside its linearization on MNIST, 3 against 7.
defaults:
  - override /data: mnist

data:
  classes: [3, 7]
n: [10, 20, 50, lin:100:700:7, 784, 900, 1000, 1200, 1500, 2000]
ridge: 0
n_test: all
trials: 10
decomposition: none

hydra:
  sweeper:
    params:
      estimator: interpolant,linearized
