# Gradient-boosted trees, with leaves of 5 rows or more
name: boosting
