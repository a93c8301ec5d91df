"""Which terms each text holds: words and pairs of words, or runs of letters."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.table.strings import ManyStrings, Strings


@dataclass(frozen=True)
class Terms:
    """Terms are spelt as they are found in `Splitter.prepared` text."""

    held: Any  # A sparse (texts, terms) matrix of ones.
    spelt: Callable[[np.ndarray], Any]  # The terms at these positions, as an Arrow array.


@dataclass(frozen=True)
class Splitter:
    by_word: bool
    sizes: tuple[int, ...]  # Of a term, in words or in letters.
    reach: int  # Only so many characters of a text are read.

    def prepared(self, texts: Strings) -> Strings:
        """A text holds a term if it is a substring of this."""
        if texts.lengths.max(initial=0) > self.reach:
            texts = texts.head(self.reach)
        return texts.words if self.by_word else texts.lower.padded()

    def terms_of(self, prepared: str) -> set[str]:
        if not self.by_word:
            return {prepared[i : i + n] for n in self.sizes for i in range(len(prepared) - n + 1)}
        words = prepared.split(" ")[1:-1]
        runs = (words[i : i + n] for n in self.sizes for i in range(len(words) - n + 1))
        return {f" {' '.join(run)} " for run in runs}

    def terms(self, texts: Strings) -> Terms:
        """`terms_of` each text."""
        import pyarrow.compute as pc
        from scipy.sparse import csr_matrix

        names, units, owners = self._units(self.prepared(texts))
        rows, columns, examples, sizes, count = [], [], [], [], 0
        runs = units.astype(np.int64)
        for size in range(1, max(self.sizes) + 1):
            if size > 1:  # Numbered afresh only where the numbers could overflow.
                runs = pd.factorize(runs)[0] if len(names) ** size >= 2**63 else runs
                runs = runs[:-1] * len(names) + units[size - 1 :]
            if size in self.sizes:
                starts = np.flatnonzero(owners[: len(runs)] == owners[size - 1 :])
                codes, distinct = pd.factorize(runs[starts])
                example = np.empty(len(distinct), np.int64)
                example[codes] = starts
                rows.append(owners[starts])
                columns.append(codes + count)
                count += len(example)
                examples.append(example)
                sizes.append(np.full(len(example), size))
        first, length = np.concatenate(examples), np.concatenate(sizes)
        places = np.concatenate(rows), np.concatenate(columns)
        held = csr_matrix((np.ones(len(places[0]), bool), places), (len(texts.lengths), len(first)))

        def spelt(terms: np.ndarray) -> Any:
            pieces = [
                names.take(units.take(first[terms] + i, mode="clip"))
                for i in range(max(self.sizes))
            ]
            pieces = [pc.if_else(length[terms] > i, piece, None) for i, piece in enumerate(pieces)]
            pieces = ["", *pieces, "", " "] if self.by_word else [*pieces, ""]
            return pc.binary_join_element_wise(*pieces, null_handling="skip")

        return Terms(held.astype(np.float32), spelt)

    def _units(self, prepared: Strings) -> tuple[Any, np.ndarray, np.ndarray]:
        """The distinct words or letters. Then, for each in all the texts, its number and text."""
        import pyarrow as pa
        import pyarrow.compute as pc

        if not self.by_word:
            letters = np.frombuffer("".join(prepared.tolist()).encode("utf-32-le", "replace"), "u4")
            units, distinct = pd.factorize(letters)
            owners = np.repeat(np.arange(len(prepared.lengths)), prepared.lengths)
            return pa.array(map(chr, distinct), pa.string()), units, owners
        is_arrow = isinstance(prepared, ManyStrings)
        array = prepared.array if is_arrow else pa.array(prepared.tolist(), pa.string())  # type: ignore[attr-defined]
        lists = pc.split_pattern(array, " ")
        is_word = pc.not_equal(lists.values, "")
        words = lists.values.filter(is_word).dictionary_encode()
        owners = np.asarray(pc.list_parent_indices(lists).filter(is_word))
        return words.dictionary, np.asarray(words.indices), owners


WORDS = Splitter(by_word=True, sizes=(1, 2), reach=1_000)
LETTERS = Splitter(by_word=False, sizes=(4,), reach=200)
