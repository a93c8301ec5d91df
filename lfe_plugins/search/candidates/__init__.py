"""One generator for each family of candidates."""
