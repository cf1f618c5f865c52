# @package _global_
# The bias for targets of known smoothness. The ridge keeps λ inside the kernel's spectrum, which
# runs from 1/d down to 1/d³.
defaults:
  - override /kernel: linear

data:
  decay: polynomial
  target: source
n: log:100:3200:6
ridge: 0.001
ridge_decay: [0.3333333333333333, 0.5, 0.6666666666666666]
n_test: 500
trials: 20

hydra:
  sweeper:
    params:
      data.d: 200,800
      data.smoothness: 0.25,0.5,1
