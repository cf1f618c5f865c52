# The minimum-norm interpolant: λ = 0, whatever ridge says
name: interpolant
