"""The estimator, the named recipes, the catalogue and the model file."""
