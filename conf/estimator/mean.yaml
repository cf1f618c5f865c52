# The mean of the training labels
name: mean
