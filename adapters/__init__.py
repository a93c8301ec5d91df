"""Thin wrappers that put the core inside other libraries."""
