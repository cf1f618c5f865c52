"""What can be measured of a fit besides its test MSE, and the contract for adding more."""
