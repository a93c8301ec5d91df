"""Measurements of gain and speed, behind `lfe benchmark`."""
