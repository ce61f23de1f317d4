"""Options that list several values, joined by `+` since the comma separates options."""

from dataclasses import dataclass
from fractions import Fraction

from saliency_ops.explainers.options import Count, Value


@dataclass(frozen=True)
class Fractions:
    """Shares of a text's tokens: all in one spec, which averages over them, or else one spec each."""

    default: str
    are_averaged: bool = True

    def parse(self, typed: str | None, layer_count: int) -> list[Value]:
        try:
            shares = sorted({float(each) for each in (self.default if typed is None else typed).split("+")})
        except ValueError:
            shares = []
        if not shares or not all(0 <= share <= 1 for share in shares):
            raise ValueError("numbers from 0 to 1, joined by +")
        spelled = [f"{share:g}" for share in shares]
        return ["+".join(spelled)] if self.are_averaged else list(spelled)

    def describe(self) -> str:
        several = "are averaged" if self.are_averaged else "give a spec each"
        return f"{self.default} (from 0 to 1; several, joined by +, {several})"


@dataclass(frozen=True)
class Counts(Count):
    """Whole numbers joined by `+`, each of which gives a spec of its own."""

    def parse(self, typed: str | None, layer_count: int) -> list[Value]:
        parts = [None] if typed is None else typed.split("+")
        return [value for part in parts for value in Count.parse(self, part, layer_count)]


def exactly(fractions: str) -> list[Fraction]:
    """Parse shares as exact fractions. With floats, 7% of 100 tokens would round up to 8."""
    return [Fraction(each) for each in fractions.split("+")]
