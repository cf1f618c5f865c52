name: synthetic
d: 100
decay: harmonic # harmonic, isotropic, polynomial or exponential
rate: 1.0 # a, in i^(-2a) and exp(-ai)
design: gaussian # gaussian, rademacher, student, sphere or orthogonal
pool: 2500 # training rows of design=orthogonal
standardize_rows: false
target: linear # linear, sin_sqnorm, sin_norm, source or harmonics
smoothness: 0.5 # r, for target=source
noise: 1.0 # deviation of the label noise
energies: [0, 1, 1, 1] # mean square of each degree, for target=harmonics
covariance: null # a list of variances, in place of decay
test_covariance: null # the same for the test rows; null takes the training rows'
label: null # a name for tables and figures
