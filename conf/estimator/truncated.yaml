# Kernel principal component regression, on the eigenvalues of at least nλ
name: truncated
