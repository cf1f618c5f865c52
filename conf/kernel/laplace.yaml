# exp(−r/ℓ), with r = ‖x − x′‖₂
name: laplace
lengthscale: auto # a number, a list with one for each feature, median, or auto = √(d/2)
norm: 2 # of r; 1 sums the absolute differences, and makes auto = d
