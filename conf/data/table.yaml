name: table
set: null # required: one of eighteen, such as diamonds, ames or houses
drop: [] # columns to leave out, besides the set's own
keep: [] # columns to take as features although they seem to give the target away
missing: impute # fill and mark gaps; or drop their rows; or refuse them
classes: auto # all takes any target as class labels; a list keeps those labels
categorical: onehot # encode features that hold words; or refuse them
group: null # a column whose groups of rows never both train and test
split: rotate # five folds; or fixed or last
copies: group # copies of a row stay together; or ignore
scale: standard # none, standard or range
center: true # subtract the training pool's mean from x, and each linear fit's own mean from y
shuffle: true # false keeps the rows' order
noise: 0.0 # deviation of noise added to the labels
flip: 0.0 # share of training labels that get another class
components: null # keep this many principal components
label: null # a name for tables and figures
