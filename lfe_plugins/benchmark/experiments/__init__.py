"""The other measurements in docs/results."""
