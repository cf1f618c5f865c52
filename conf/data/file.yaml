name: file
path: null # required: CSV or other text, Parquet, xlsx, npz, npy, mat, ARFF or LIBSVM
test_path: null # null holds out a fixed random fifth
target: "y" # a column's name or position, or a list of them
drop: [] # columns to leave out
keep: [] # columns to take as features although they seem to give the target away
missing: impute # fill and mark gaps; or drop their rows; or refuse them
classes: auto # all takes any target as class labels; a list keeps those labels
categorical: onehot # encode features that hold words; or refuse them
group: null # a column whose groups of rows never both train and test
split: auto # fixed, rotate (five folds) or last; auto is fixed, but dates stop the run
copies: group # copies of a row stay together; or ignore
scale: standard # none, standard or range
center: true # subtract the training pool's mean from x, and each linear fit's own mean from y
shuffle: true # false keeps the rows' order
noise: 0.0 # deviation of noise added to the labels
flip: 0.0 # share of training labels that get another class
components: null # keep this many principal components
label: null # a name for tables and figures
# Needed only where a file is ambiguous.
header: auto # true or false
skip_rows: auto # lines above the table
delimiter: auto # comma, semicolon, tab, space or pipe
decimal: auto # point or comma
encoding: auto
sheet: auto # the name of an xlsx sheet
