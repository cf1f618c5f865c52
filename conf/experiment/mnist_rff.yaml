# @package _global_
# Double descent in the number of Fourier features, on all ten classes of MNIST.
defaults:
  - override /data: mnist
  - override /estimator: rff

kernel:
  lengthscale: 5
n: [200, 400]
ridge: 0
n_test: 1000
trials: 5
decomposition: none

hydra:
  sweeper:
    params:
      estimator.features: 25,50,100,150,180,200,220,280,360,400,440,600,1000,2000
