"""A feature before it is fitted: a tree of transformations over columns."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Union

from lfe_plugins.transformations.base import Transformation


@dataclass(frozen=True)
class Feature:
    """A transformation of columns (by position) or of other features.

    Features that differ only in `variant`, such as the class of a rate, are fitted as one step.
    """

    transformation: type[Transformation]
    inputs: tuple[Term, ...]
    settings: tuple[tuple[str, Any], ...] = ()
    variant: Hashable = None


Term = Union[Feature, int]


def parts_of(term: Term) -> Iterator[Term]:
    """All that a term is made of, inputs first, and then the term itself."""
    if isinstance(term, Feature):
        for part in term.inputs:
            yield from parts_of(part)
    yield term


def columns_of(term: Term) -> list[int]:
    return list(dict.fromkeys(part for part in parts_of(term) if not isinstance(part, Feature)))
