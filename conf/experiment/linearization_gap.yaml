# @package _global_
# ‖K − K_lin‖₂ on isotropic data, as n and d grow together.
defaults:
  - override /estimator: interpolant

data:
  decay: isotropic
n: ${data.d}
spectrum: ${data.d}
n_test: 100
trials: 5

hydra:
  sweeper:
    params:
      kernel: rbf,poly
      data.d: 50,100,200,400,800
