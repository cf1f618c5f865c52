# Kernel ridge regression with a lengthscale for each feature, by marginal likelihood
name: ard
rows: 2000 # the search reads at most this many training rows
