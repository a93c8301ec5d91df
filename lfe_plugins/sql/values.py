"""Which of a query's values keep a name, and in which step each is computed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

NAME = re.compile(r"\b_v\d+\b")
LONGEST_PART = 400  # A longer value keeps its name, as databases limit an expression's depth.
_REPEATS = re.compile(r"SELECT|->| FOR ")  # A subquery or a lambda computes its parts many times.


@dataclass(eq=False)
class Value:
    """An expression in the database's own SQL, or else a join that gives several names."""

    text: str
    names: tuple[str, ...]
    about: str  # The formula that it serves.
    stage: int  # 0 before the window functions, 1 among them and 2 after.
    is_join: bool = False
    needs_brackets: bool = False
    keeps_name: bool = False

    @property
    def reads(self) -> list[str]:
        return [name for name in NAME.findall(self.text) if name not in self.names]


@dataclass
class Step:
    """Its joins read only earlier steps. Its values may read its joins too."""

    stage: int
    joins: list[Value] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [name for value in self.joins + self.values for name in value.names]

    @property
    def selected(self) -> list[str]:
        return [value.names[0] for value in self.values]


def arranged(
    values: Mapping[str, Value], outputs: Sequence[Value]
) -> tuple[list[Step], list[Value]]:
    """A value that is used once is written where it is used, and one that is unused is dropped."""
    uses = Counter(name for value in [*_needed(values, outputs), *outputs] for name in value.reads)

    @cache
    def expanded(value: Value) -> Value:
        def part(found: re.Match) -> str:
            inner = values[found[0]]
            if uses[found[0]] > 1 or inner.keeps_name or inner.is_join or inner.stage < value.stage:
                return found[0]
            text = expanded(inner).text
            if len(text) > LONGEST_PART and value not in outputs:
                return found[0]
            before, after = value.text[: found.start()], value.text[found.end() :]
            is_alone = before.endswith(("(", ", ", "THEN ")) and after.startswith(
                (")", ",", " END")
            )
            return f"({text})" if inner.needs_brackets and not is_alone and before + after else text

        if value.is_join or _REPEATS.search(value.text):
            return value
        return replace(value, text=NAME.sub(part, value.text))

    # In the order in which they were made, so that the recursion stays shallow.
    whole = {name: expanded(value) for name, value in values.items() if uses[name] or value.is_join}
    results = list(map(expanded, outputs))
    return in_steps(_needed(whole, results)), results


def in_steps(values: Iterable[Value]) -> list[Step]:
    """Each in the first step that sees all that it reads, which must come before it."""
    steps: list[Step] = []
    places: dict[str, tuple[int, bool]] = {}
    for value in values:
        read = (places[name] for name in value.reads if name in places)
        after = (at + (value.is_join or not is_join) for at, is_join in read)
        place = max([sum(step.stage < value.stage for step in steps), *after])
        if place == len(steps):
            steps.append(Step(value.stage))
        (steps[place].joins if value.is_join else steps[place].values).append(value)
        places.update(dict.fromkeys(value.names, (place, value.is_join)))
    for step in steps:
        step.values.sort(key=lambda value: bool(value.about))  # Nothing under another's comment.
    return steps


def _needed(values: Mapping[str, Value], outputs: Sequence[Value]) -> list[Value]:
    wanted = {name for output in outputs for name in output.reads}
    needed: dict[Value, None] = {}
    for name, value in reversed(list(values.items())):
        if name in wanted:
            needed[value] = None
            wanted.update(value.reads)
    return list(needed)[::-1]
