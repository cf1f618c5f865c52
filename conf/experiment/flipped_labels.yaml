# @package _global_
# The interpolant beside a ridge, as more of the training labels are wrong.
defaults:
  - override /data: digits

n: log:20:1400:8
ridge: [0, 0.0003]
trials: 5
decomposition: none

hydra:
  sweeper:
    params:
      data.flip: 0,0.1,0.3
