"""The Bayesian Sanov theorem and law of large numbers, for a model and a true distribution r."""
