# Any regressor with scikit-learn's interface
name: sklearn
model: null # its class and arguments, as in '{_target_: sklearn.svm.SVR, C: 10}'
raw: false # give it your own columns, names, gaps and dtypes, and the groups
