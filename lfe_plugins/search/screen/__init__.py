"""Measuring candidates against what the guide leaves unexplained."""
