# exp(−r/ℓ), with r = ‖x − x′‖₂
name: laplace
lengthscale: auto # a number, median, or auto = √(d/2)
