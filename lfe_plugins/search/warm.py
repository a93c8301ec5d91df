"""Paying for compilation ahead of time."""

from __future__ import annotations

import numpy as np

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.search.problem import Request
from lfe_plugins.search.verified import search
from lfe_plugins.table import Column, Table
from lfe_plugins.target import Classification


def warm_up() -> None:
    """Load or compile every kernel, by searching a small made-up table on one thread."""
    random = np.random.default_rng(0)
    a, b, key = *random.normal(size=(2, 400)), random.integers(0, 20, 400).astype(float)
    columns = (Column("a", "number"), Column("b", "number"), Column("key", "code"))
    target = Classification((a * b + key % 2 > 0.5).astype(np.intp), ("no", "yes"), np.ones(400))
    search(Table(columns, (a, b, key)), target, Request(), None, None, Runtime())
