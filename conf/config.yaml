# The defaults. `krbench --help` shows each key below with its comment.
defaults:
  - _self_
  - data: synthetic
  - kernel: rbf
  - estimator: krr
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

n: auto  # training sizes: a number, a list, log:10:2000:25, lin:40:4000:100, 2d or all
ridge: [0.0, 1e-5, 1e-3]  # a number, a list or a grid; lam = ridge * n^-ridge_decay
ridge_decay: 0.0  # a number or a list
n_test: 2000  # at most this many test rows, or all
trials: 5  # repeats, each on its own random draw
seed: 0  # with the trial's number, fixes every random draw
decomposition: auto  # of the risk into bias and variance: noise, resample or none
resamples: auto  # disjoint training sets a trial, under resample; auto is 4 to 32
extras: []  # any of test_rmse, test_nrmse, test_mae, test_nlpd, test_crps, coverage, excess_risk, seconds, noise_gain, variance_bound, loo_mse, gcv_mse, dof, forecast
spectrum: null  # a size at which to store eigenvalues too
pilot: 3000  # rows that a forecast may read
cut_to_pool: false  # leave out the sizes that the data is too small for

target: null  # a test MSE; the summary says how many rows each curve needs to reach it
out: runs  # the folder for stored trials, results.csv and risk.png
data_dir: null  # the folder for data sets; by default $KRBENCH_DATA, or else datasets
device: cpu  # or cuda
solver: auto  # direct, or iterative, which auto takes only where memory is short
dry_run: false  # print the routes, memory and rough time, and write nothing

hydra:
  output_subdir: null
  sweep:
    subdir: .
  job:
    chdir: false
