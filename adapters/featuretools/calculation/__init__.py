"""Featuretools' standard features at any number of cutoffs, from the history engine."""
