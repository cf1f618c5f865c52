name: gram
path: null # required: an npz with the kernel matrix K over all rows, and the targets y
classes: auto # all takes any target as class labels; a list keeps those labels
split: fixed # fixed, rotate (five folds) or last
copies: group # copies of a row stay together; or ignore
center: true # subtract each linear fit's own mean from y
shuffle: true # false keeps the rows' order
noise: 0.0 # deviation of noise added to the labels
flip: 0.0 # share of training labels that get another class
label: null # a name for tables and figures
# In Python, K and y are given in place of a path.
K: null
"y": null
# There are no features to scale or reduce, so these take no other value.
scale: none
components: null
