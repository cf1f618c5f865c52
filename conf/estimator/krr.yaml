# Kernel ridge regression
name: krr
