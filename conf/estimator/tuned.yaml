# Kernel ridge regression whose shift and lengthscale are chosen in each fit by leave-one-out
name: tuned
lengthscales: log:0.125:8:7 # candidates, in median distances; used where kernel.lengthscale=auto
shifts: log:1e-7:10:9 # candidates for nλ, in multiples of the mean of K's diagonal
