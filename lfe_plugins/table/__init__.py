"""The one gate through which users' tables enter and leave."""

from lfe_plugins.table.gate import Gate, read_columns, to_table
from lfe_plugins.table.model import LARGEST, UNSEEN, Column, Kind, Table, in_range

__all__ = [
    "LARGEST",
    "UNSEEN",
    "Column",
    "Gate",
    "Kind",
    "Table",
    "in_range",
    "read_columns",
    "to_table",
]
