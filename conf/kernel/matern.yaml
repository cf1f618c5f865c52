# The Matérn kernel
name: matern
lengthscale: auto # a number, a list with one for each feature, median, or auto = √(d/2)
nu: 1.5 # or 2.5
