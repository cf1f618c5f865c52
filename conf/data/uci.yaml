name: uci
set: null # required: one of thirty, such as pol, bike or concrete
split: rotate # trial t tests on fold t mod 10; or one fold, from 0 to 9
copies: group # copies of a row stay together; or ignore
scale: standard # none, standard or range
center: true # subtract the training pool's mean from x, and each linear fit's own mean from y
shuffle: true # false keeps the rows' order
noise: 0.0 # deviation of noise added to the labels
components: null # keep this many principal components
flip: 0.0 # for class labels only
label: null # a name for tables and figures
