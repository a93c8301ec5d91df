"""What a query may take for granted about the type of each column."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError

from lfe_plugins.errors import InputError
from lfe_plugins.table import Column
from lfe_plugins.table.frames import listed

ANY = "any"
_TYPE = exp.DataType
_STORAGES = {
    "boolean": {_TYPE.Type.BOOLEAN},
    "number": _TYPE.INTEGER_TYPES | _TYPE.REAL_TYPES,
    "timestamp": _TYPE.TEMPORAL_TYPES - {_TYPE.Type.TIME, _TYPE.Type.TIMETZ},
    "text": {*_TYPE.TEXT_TYPES, _TYPE.Type.BPCHAR},
}


class ColumnTypes:
    def __init__(
        self, given: Mapping[str, Any] | str | None, dialect: str, names: Collection[str]
    ) -> None:
        """`given` may hold columns beyond those with these `names`, as a table's schema does."""
        if not (
            given is None or isinstance(given, Mapping) or (isinstance(given, str) and given == ANY)
        ):
            raise InputError(
                f"types must be a dict such as {{'price': 'TEXT'}}, or {ANY!r}, not {given!r}."
            )
        self._given = given if isinstance(given, Mapping) else {}
        self._trusts_fit, self._dialect = given != ANY, dialect
        if self._given and not any(name in names for name in self._given):
            raise InputError(
                f"Types are given for {listed(list(self._given))}, but the recipe's columns are "
                f"{listed(list(names))}."
            )

    def of(self, column: Column) -> str:
        """One of `Column.stored_as`, or "text", or ANY."""
        spelt = str(self._given.get(column.name, "" if self._trusts_fit else ANY))
        if column.stored_as == "duration" and spelt.lower() in ("", ANY):
            return "duration"  # A number in its place could be of any unit.
        if not spelt:
            return ANY if column.decimal or column.date_format else column.stored_as or ANY
        if spelt.lower() == ANY:
            return ANY
        try:
            kind = _TYPE.build(spelt, dialect=self._dialect).this
        except (SqlglotError, ValueError):
            raise InputError(
                f"Column {column.name!r} is given the unknown type {spelt!r}. Give one such as "
                f"DOUBLE PRECISION, TEXT or TIMESTAMP, or else {ANY!r}."
            ) from None
        if kind == _TYPE.Type.INTERVAL or isinstance(kind, exp.Interval):
            return "duration"
        if column.stored_as == "duration" and kind in _TYPE.INTEGER_TYPES:
            raise InputError(
                f"Column {column.name!r} held durations at fit, and as {spelt} it has no unit. "
                "Make it an interval in a view, or make it seconds of type DOUBLE PRECISION."
            )
        return next((name for name, kinds in _STORAGES.items() if kind in kinds), ANY)
