# @package _global_
# The interpolant on the sphere peaks once for each degree of harmonics, under its forecast.
# A long lengthscale keeps the degrees' eigenvalues far apart, which makes the peaks tall.
data:
  d: 14
  decay: isotropic
  design: sphere
  target: harmonics
kernel:
  lengthscale: 16
n: [log:4:2000:36, 15, 119, 665]
ridge: 0
n_test: 1000
trials: 10
extras: [forecast]
