name: digits
classes: all # or a list such as [3,7]
scale: none # none, standard or range
center: true # subtract the training pool's mean from x, and each linear fit's own mean from y
shuffle: true # false keeps the rows' order
noise: 0.0 # deviation of noise added to the labels
split: fixed # or rotate or last
copies: group # copies of a row stay together; or ignore
components: null # keep this many principal components
flip: 0.0 # share of training labels that get another class
label: null # a name for tables and figures
