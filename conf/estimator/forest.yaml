# A random forest of 100 trees
name: forest
