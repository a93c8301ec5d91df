"""A page that explains a fit."""
