# A weighted mean of small Gaussian processes, for tables. It brings its own kernels
name: blend
