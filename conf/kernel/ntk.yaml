# The tangent kernel of a wide ReLU network
name: ntk
depth: 1 # hidden layers
