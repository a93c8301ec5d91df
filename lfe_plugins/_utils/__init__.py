"""Helpers that know nothing of features."""
