# (1 + r²/(2·alpha·ℓ²))^(−alpha), with r = ‖x − x′‖₂
name: rq
lengthscale: auto # a number, a list with one for each feature, median, or auto = √(d/2)
alpha: 1.0
