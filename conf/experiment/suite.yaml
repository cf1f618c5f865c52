# @package _global_
# The standard benchmark: four tuned kernel models and four baselines on thirty UCI sets.
defaults:
  - override /data: uci

n: log:30:1000:7
cut_to_pool: true
trials: 5
decomposition: none
extras: [seconds]

pinned:
  estimator=ard: kernel=matern

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.set: >-
        challenger, fertility, concreteslump, autos, servo, breastcancer, machine, yacht, autompg,
        forest, stock, pendulum, energy, concrete, solar, airfoil, wine, gas, skillcraft, sml,
        parkinsons, pumadyn32nm, pol, elevators, bike, kin40k, protein, tamielectric,
        keggdirected, keggundirected
      estimator: tuned,ard,mean,ridge_cv,forest,boosting
      kernel: rbf,laplace,matern
