# CatBoost at its own defaults. Needs the extra `rivals`
name: catboost
