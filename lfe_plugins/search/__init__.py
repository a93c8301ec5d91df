"""The default strategy: guide, sketch, recommend, screen, refit, verify."""

from lfe_plugins.search.columns import choose_columns
from lfe_plugins.search.run import search
from lfe_plugins.search.study import Request
from lfe_plugins.search.warm import warm_up

__all__ = ["Request", "choose_columns", "search", "warm_up"]
