# exp(−r²/2ℓ²), with r = ‖x − x′‖₂
name: rbf
lengthscale: auto # a number, a list with one for each feature, median, or auto = √(d/2)
