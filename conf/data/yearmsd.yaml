name: yearmsd
path: null # the text file or the zip; null looks in data_dir/yearmsd
scale: range # none, standard or range
center: true # subtract the training pool's mean from x, and each linear fit's own mean from y
shuffle: true # false keeps the rows' order
noise: 0.0 # deviation of noise added to the labels
split: fixed # the set's own test rows
copies: group # copies of a row stay together; or ignore
components: null # keep this many principal components
flip: 0.0 # for class labels only
label: null # a name for tables and figures
