# Linear ridge regression, tuned by leave-one-out
name: ridge_cv
