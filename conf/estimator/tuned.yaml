# Kernel ridge regression whose shift and lengthscale are chosen in each fit by leave-one-out
name: tuned
lengthscales: auto # a search, or candidates in median distances; used where kernel.lengthscale=auto
shifts: auto # a search, or candidates for nλ, in multiples of the mean of K's diagonal
