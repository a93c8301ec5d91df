"""`pruned_dfs` against exhaustive Deep Feature Synthesis with selection."""
