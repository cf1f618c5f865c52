name: synthetic
d: 100
decay: harmonic # harmonic, isotropic, polynomial or exponential
rate: 1.0 # a, in i^(-2a) and exp(-ai)
design: gaussian # gaussian, rademacher, student or orthogonal
pool: 2500 # training rows of design=orthogonal
standardize_rows: false
target: linear # linear, sin_sqnorm, sin_norm or source
smoothness: 0.5 # r, for target=source
noise: 1.0 # deviation of the label noise
