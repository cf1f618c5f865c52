# Ridge regression on random Fourier features
name: rff
features: 500
