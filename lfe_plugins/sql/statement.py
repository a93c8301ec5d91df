"""A query's text: its names and constants, the way to each dialect, and its steps in order."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import ClassVar

import sqlglot
from sqlglot import exp

from lfe_plugins.errors import InputError
from lfe_plugins.sql.constants import Constants, ConstantTable
from lfe_plugins.sql.layout import comment, label_of, wrapped
from lfe_plugins.sql.values import Step, Value, arranged

WRITTEN_IN = "postgres"  # The nearest to standard SQL.
ARGUMENTS = 100  # The most that a function takes in PostgreSQL.
FEW = 24  # Up to this many constants are quicker to scan than to look up, and easy to read.
SHORT_LABEL = 12  # With a longer one, a piece of a curve seldom fits on a line.
HEADING = (
    "Features by lfe-plugins, each under its formula. A number beyond float32's range is missing. "
    "If a column's type or value is refused, give its type: to_sql(types=), or lfe sql --type."
)
GUARD = "This drops no row. It fails if a column is absent, or has a name like those above."
_STAND_IN = re.compile(r"\b_[vct]\d+\b")

# The lines of each common table expression, without its last bracket; and of the main SELECT.
Parts = tuple[list[list[str]], list[str]]


class Statement:
    """SQL forms are fragments of text in one dialect, which sqlglot carries to the others.

    Users' names and levels never enter that text. Stand-ins hold their places until each line is
    written: _c1 for such a constant, _v1 for a value, _t1 for a table, and _x1 for SQL that is in
    the database's dialect already.
    """

    dialect: ClassVar[str]
    naming_rule: ClassVar[str]  # Why two names can be the same to the database.
    by_code: ClassVar[str] = r"[\\\0-\x1f]"  # So that no setting or client can end a string early.
    computed_once: ClassVar[str] = "MATERIALIZED "

    def __init__(
        self, table: Sequence[str], taken: Iterable[str], side_tables: bool = False
    ) -> None:
        """No name that the query makes up is among `taken`."""
        self.prefix = "_lfe_"
        for name in (table[-1], *taken):
            while name.lower().startswith(self.prefix):
                self.prefix += "_"
        self.values: dict[str, Value] = {}
        self.stage, self.label, self.about = 0, "value", ""
        self.columns_read: dict[str, None] = {}
        self._has_side_tables = side_tables
        self._named: dict[str, tuple[str, ...]] = {}
        self._natives: list[str] = []
        self._constants: dict[str, str] = {}
        self._labels: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._subjects: dict[str, dict[str, str]] = {}
        self._copies: Counter[str] = Counter()
        self._tables: dict[str, ConstantTable] = {}
        self._used_tables: list[str] = []
        self.table = self.verbatim(".".join(map(self.quoted, table)))
        self.read_rows = self.relation("columns")  # The last step before the window functions.
        self.features = self.relation("features")

    def describe(self, label: str, about: str = "") -> None:
        """What the values from now on are named after, and the comment that they get."""
        self.label, self.about = label_of(label), about
        if about:
            alike = self._subjects.setdefault(self.label, {})
            self.label += alike.setdefault(about, str(len(alike) + 1) if alike else "")

    # Stand-ins

    def verbatim(self, sql: str) -> str:
        """It is written as it is, on one line."""
        name = self._constants.setdefault(sql, f"_c{len(self._constants)}")
        self._spellings[name] = sql
        return name

    def literal(self, text: str) -> str:
        parts = [
            f"CHR({ord(part)})" if i % 2 else "'" + part.replace("'", "''") + "'"
            for i, part in enumerate(re.split(f"({self.by_code})", text))
            if part or not text
        ]
        while len(parts) > 1:
            runs = (parts[i : i + ARGUMENTS] for i in range(0, len(parts), ARGUMENTS))
            parts = [f"CONCAT({', '.join(run)})" for run in runs]
        return self.verbatim(parts[0])

    def quoted(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def column(self, name: str) -> str:
        self.columns_read[name] = None
        return self.verbatim(self.quoted(name))

    def unbroken(self, fragment: str) -> str:
        """A constant expression, on one line."""
        return self.verbatim(self._spelt(self.carried(fragment)))

    def native(self, template: str, *parts: str) -> str:
        """SQL in this dialect, which must need no brackets, around ordinary fragments."""
        self._natives.append(template.format(*map(self.carried, parts)))
        return f"_x{len(self._natives) - 1}"

    def relation(self, label: str) -> str:
        name = f"_t{len(self._labels)}"
        self._labels[name] = label
        return name

    def constant_table(self, keys: Iterable[str] = (), **columns: Constants) -> str:
        table = ConstantTable(columns, tuple(keys), self.label, self.about)
        for name, other in self._tables.items():
            if other.digest == table.digest:
                return name
        name = self.relation(f"{self.label}_table")
        self._tables[name] = table
        if self.goes_aside(table):
            self._spellings[name] = table.side_name
        return name

    def goes_aside(self, constants: Constants | ConstantTable) -> bool:
        return self._has_side_tables and len(constants) > FEW

    # Named values

    def let(self, value: str, label: str = "") -> str:
        """A name for the value, which is then computed once however often it is used."""
        if value in self.values:
            return value
        tree = sqlglot.parse_one(value, dialect=WRITTEN_IN)
        is_open = isinstance(tree, (exp.Binary, exp.Unary, exp.Predicate, exp.Connector))
        needs_brackets, text = is_open and not isinstance(tree, exp.Paren), self._generated(tree)
        if text not in self._named:
            self._named[text] = names = self.new_names(label)
            self.add(text, names, needs_brackets=needs_brackets)
        return self._named[text][0]

    def named(self, value: str, label: str = "") -> str:
        """As `let`, but it keeps its name even if it is used only once."""
        name = self.let(value, label)
        self.values[name].keeps_name = True
        return name

    def derived(self, origin: str, value: str, label: str) -> str:
        """As `let`, for what any feature may make of the value `origin`. It is named after that."""
        label = f"{self._labels[origin]}_{label}"
        return self.shared(value, label, self.values[origin].about)

    def shared(self, value: str, label: str, about: str = "") -> str:
        """As `let`, but not named after whichever column or feature needs it first."""
        name = self.let(value)
        self._labels[name], self.values[name].about = label, about
        return name

    def renamed(self, name: str, label: str) -> str:
        """Another name for a value."""
        names = self.new_names(label)
        self.add(name, names, keeps_name=True)
        return names[0]

    def short(self, name: str) -> str:
        """The value, under a name that can stand twice in a line of long numbers."""
        return name if len(self._labels[name]) <= SHORT_LABEL else self.renamed(name, "x")

    def new_names(self, *labels: str) -> tuple[str, ...]:
        names = tuple(f"_v{len(self._labels) + i}" for i in range(len(labels)))
        self._labels.update({n: f"{self.label}_{own}".strip("_") for n, own in zip(names, labels)})
        return names

    def add(self, text: str, names: tuple[str, ...], **traits: bool) -> None:
        """`text` is in this dialect."""
        value = Value(text, names, self.about, self.stage, **traits)
        self.values.update(dict.fromkeys(names, value))

    def carried(self, fragment: str) -> str:
        """In this dialect."""
        if _STAND_IN.fullmatch(fragment):
            return fragment
        return self._generated(sqlglot.parse_one(fragment, dialect=WRITTEN_IN))

    def adapted(self, tree: exp.Expr) -> exp.Expr:
        """With whatever sqlglot does not know to be different here."""
        return tree

    def _generated(self, tree: exp.Expr) -> str:
        text = self.adapted(tree).sql(self.dialect, copy=False, comments=False)
        text = re.sub(r"\bNOT (_v\d+) IN \(", r"\1 NOT IN (", text)
        return re.sub(r"\b_x(\d+)\b", lambda found: self._natives[int(found[1])], text)

    # The finished query

    def select(self, outputs: Iterable[tuple[str, str, str]]) -> str:
        """All of the table's columns, then outputs: each is a name, a formula and a value."""
        results = [
            Value(self.carried(value), (self.verbatim(self.quoted(name)),), formula, self.stage)
            for name, formula, value in outputs
        ]
        if not results:
            return f"SELECT * FROM {self._spelt(self.table)}"
        steps, results = arranged(self.values, results)
        values = [value for step in steps for value in step.joins + step.values] + results
        used = {name for value in values for name in _STAND_IN.findall(value.text)}
        self._used_tables = [name for name in self._tables if name in used]
        # Of those with one label, the last is the finished value, and so gets no number.
        finished = {self._labels[v.names[0]]: v.names[0] for step in steps for v in step.values}
        self._spelt(" ".join([*finished.values(), *(n for step in steps for n in step.names)]))
        if not steps or steps[-1].values or steps[-1].stage == 1:
            steps.append(Step(self.stage))
        steps[-1].values = results
        common, body = self.assembled(steps)
        inline = (name for name in self._used_tables if not self.goes_aside(self._tables[name]))
        common, lines = [*map(self._definition, inline), *common], comment(HEADING)
        for i, (head, *rest) in enumerate(common):
            lines += [f"{'),' if i else 'WITH'} {head}", *rest]
        return "\n".join(lines + [")"] * bool(common) + body)

    @property
    def side_tables(self) -> list[ConstantTable]:
        """Those that the finished query reads."""
        return list(filter(self.goes_aside, map(self._tables.__getitem__, self._used_tables)))

    def chained(self, steps: Sequence[Step], rows: str, last: str) -> list[list[str]]:
        """A common table expression for each step. The `last` name is the last one's."""
        common = []
        for i, step in enumerate(steps):
            name = last if step is steps[-1] else self.relation(f"step{i + 1}")
            if step.stage == 0 and step is not steps[-1] and steps[i + 1].stage:
                name = self.read_rows
            head = self._spelt(f"{name} AS (SELECT *{',' * bool(step.values)}")
            common.append([head, *self.listing(step.values), *self.taking(rows, step.joins, 2)])
            rows = name
        return common

    def listing(self, values: Sequence[Value], indent: int = 2) -> list[str]:
        lines, about = [], ""
        for value in values:
            if value.about != about or value.names[0] not in self.values:
                lines += comment(value.about, indent)
            end = "," * (value is not values[-1])
            lines += self.lines(f"{value.text} AS {value.names[0]}{end}", indent)
            about = value.about
        return lines

    def taking(self, rows: str, joins: Sequence[Value], indent: int) -> list[str]:
        return self.lines(f"FROM {rows}", indent) + self.joining(joins, indent)

    def joining(self, joins: Sequence[Value], indent: int) -> list[str]:
        return [x for j in joins for x in comment(j.about, indent) + self.lines(j.text, indent)]

    def guarded(self, steps: list[Step], columns: str, guard: str) -> Parts:
        """A chain of steps, and a SELECT of these columns of the last."""
        select = self.lines(f"SELECT {columns} FROM {self.features}", 0)
        body = select + comment(GUARD) + self.lines(f"WHERE {guard}", 0)
        return self.chained(steps, self.table, self.features), body

    def lines(self, text: str, indent: int) -> list[str]:
        return wrapped(text, indent, self._spelt)

    def _definition(self, name: str) -> list[str]:
        table = self._tables[name]
        first, *rows = map(self._spelt, self.rows_of(table))
        head = f"{self._spelt(name)} AS {self.computed_once}({first}"
        return [head, *comment(table.about, 2), *rows]

    def _spelt(self, text: str) -> str:
        return _STAND_IN.sub(lambda found: self._spelling(found[0]), text)

    def _spelling(self, name: str) -> str:
        if name not in self._spellings:
            stem = spelt = self.prefix + self._labels[name]
            while self._copies[spelt]:
                self._copies[stem] += 1
                spelt = f"{stem}_{self._copies[stem]}"
            self._copies[spelt] = 1
            self._spellings[name] = spelt
        return self._spellings[name]

    # What differs between databases

    def check_names(self, read: Sequence[str], present: Sequence[str], new: Sequence[str]) -> None:
        """Refuse to read these of the `present` columns, or to add the `new`, if it cannot work."""
        first: dict[str, str] = {}
        for name in (*present, *new):
            first.setdefault(self.stored_name(name), name)
        for name in (*read, *new):
            if not name or "\0" in name:
                raise InputError(f"SQL cannot name the column {name!r}. Rename it and fit again.")
            if (twin := first[self.stored_name(name)]) != name:
                raise InputError(
                    f"{self.naming_rule}, so it cannot tell the column {name!r} from {twin!r}. "
                    "Rename one of them and fit again."
                )

    def stored_name(self, name: str) -> str:
        """What the database keeps of a name when it compares names."""
        raise NotImplementedError

    def assembled(self, steps: list[Step]) -> Parts:
        """The last step's values are the features."""
        raise NotImplementedError

    def rows_of(self, table: ConstantTable) -> list[str]:
        """The lines of a SELECT of the table's rows, in this dialect."""
        raise NotImplementedError
