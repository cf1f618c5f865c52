# exp(−r²/2ℓ²), with r = ‖x − x′‖₂
name: rbf
lengthscale: auto # a number, median, or auto = √(d/2)
