"""Tables in, models out: folds, selection, nested cross-validation and metrics."""
