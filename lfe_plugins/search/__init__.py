"""The default strategy: guide, sketch, recommend, screen, verify."""

from lfe_plugins.search.run import Request, search

__all__ = ["Request", "search"]
