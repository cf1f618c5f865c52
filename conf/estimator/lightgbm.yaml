# LightGBM at meta-tuned defaults, as a mean over five folds. Needs the extra `rivals`
name: lightgbm
