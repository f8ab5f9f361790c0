"""Training, validating and applying classifiers and regressors."""
