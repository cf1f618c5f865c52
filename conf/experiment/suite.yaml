# @package _global_
# The standard benchmark: thirteen models on 27 sets. kb.benchmark reads its protocol here too.
defaults:
  - override /data: uci # or table, as each set needs

n: [30, 100, 300, 1000, 3000]
cut_to_pool: true
trials: 5
decomposition: none
extras: [seconds, test_nlpd, test_crps, coverage]

pinned:
  estimator=ard: kernel=matern

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.set: >-
        autompg, energy, concrete, airfoil, skillcraft, pumadyn32nm, pol, elevators, kin40k,
        protein, permeability, meats, sacramento, births, esol, ames, buchwald, abalone,
        stackoverflow, computers, loans, deliveries, check_times, houses, health_insurance,
        cps88wages, diamonds
      estimator: mean,ridge_cv,forest,boosting,tuned,ard,blend,catboost,lightgbm,xrfm,realmlp
      kernel: rbf,laplace,matern
