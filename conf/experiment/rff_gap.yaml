# @package _global_
# ‖K − ZZᵀ‖ on isotropic data, as n, d and the number of Fourier features grow together.
defaults:
  - override /estimator: rff

data:
  decay: isotropic
estimator:
  features: ${data.d}
n: ${data.d}
spectrum: ${data.d}
ridge: 0.001
n_test: 100
trials: 5

hydra:
  sweeper:
    params:
      data.d: 50,100,200,400,800
