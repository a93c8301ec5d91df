"""Numbers as a page shows them."""

from __future__ import annotations

from collections.abc import Sequence


def spelt(value: float, digits: int = 3, commas_from: float = 1e4) -> str:
    """To so many significant digits. Years stay whole, and larger numbers get commas."""
    text = f"{value + 0.0:.{digits}g}"
    if abs(value) < commas_from and "e+" in text:
        return f"{value if value == round(value) else float(text):.0f}"
    if commas_from <= abs(value) < 1e15:
        return f"{float(text):,}".removesuffix(".0")
    return text


def told_apart(values: Sequence[float], digits: int = 3) -> list[str]:
    """As coarse as still tells different values apart."""
    texts: list[str] = []
    for more in range(digits, 18):
        texts = [spelt(value, more) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def percent(share: float, digits: int = 0) -> str:
    return f"{share:.{digits}%}".replace("-", "−")
