"""Models: predictors given by a flat vector of D weights."""
