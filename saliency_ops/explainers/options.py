"""The kinds of option that an explainer can take. Each parses its typed value, or says what is valid."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

Value = int | float | str | None

_BEST_DEPTH = Fraction(58, 100)  # Hou and Castanon found that decoding works best at layer 7 of 12


class Option(Protocol):
    @property
    def default(self) -> Value: ...

    def parse(self, typed: str | None, layer_count: int) -> list[Value]:
        """The values that the text stands for, one spec each. Raises ValueError with the valid ones."""

    def describe(self) -> str:
        """The default, then what is valid."""


@dataclass(frozen=True)
class Layer:
    """A hidden state: 0 is the embeddings, l the output of block l."""

    fallback: str
    default = None  # the canonical spec always states its layer

    def parse(self, typed: str | None, layer_count: int) -> list[Value]:
        typed = self.fallback if typed is None else typed
        if typed == "all":
            return list(range(layer_count + 1))
        if typed == "auto":
            return [math.ceil(_BEST_DEPTH * layer_count)]
        if typed.isdecimal() and int(typed) <= layer_count:
            return [int(typed)]
        raise ValueError(f"a number from 0 to {layer_count}, auto or all")

    def describe(self) -> str:
        return f"{self.fallback} (a number, auto or all)"


@dataclass(frozen=True)
class Block:
    """A block, counted from 1 at the input."""

    default: int

    def parse(self, typed: str | None, layer_count: int) -> list[Value]:
        if typed is None:
            return [self.default]
        if typed == "last":
            return [layer_count]
        if typed.isdecimal() and 1 <= int(typed) <= layer_count:
            return [int(typed)]
        raise ValueError(f"a number from 1 to {layer_count}, or last")

    def describe(self) -> str:
        return f"{self.default} (a block's number, or last)"


@dataclass(frozen=True)
class Count:
    default: int | None

    def parse(self, typed: str | None, layer_count: int) -> list[Value]:
        if typed is None:
            return [self.default]
        if typed.isdecimal() and int(typed) > 0:
            return [int(typed)]
        raise ValueError("a whole number above 0")

    def describe(self) -> str:
        return f"{'unset' if self.default is None else self.default} (a whole number above 0)"


@dataclass(frozen=True)
class AutoCount:
    """A count that the explainer chooses unless it is given."""

    default = None

    def parse(self, typed: str | None, layer_count: int) -> list[Value]:
        if typed is None or typed == "auto":
            return [None]
        if typed.isdecimal() and int(typed) > 0:
            return [int(typed)]
        raise ValueError("a whole number above 0, or auto")

    def describe(self) -> str:
        return "auto (or a whole number above 0)"


@dataclass(frozen=True)
class Amount:
    default: float

    def parse(self, typed: str | None, layer_count: int) -> list[Value]:
        try:
            value = float(self.default if typed is None else typed)
        except ValueError:
            value = math.nan
        if 0 < value < math.inf:
            return [int(value) if value.is_integer() else value]
        raise ValueError("a number above 0")

    def describe(self) -> str:
        return f"{self.default:g} (a number above 0)"


@dataclass(frozen=True)
class Choice:
    default: str
    others: tuple[str, ...]

    def parse(self, typed: str | None, layer_count: int) -> list[Value]:
        if typed is None or typed in (self.default, *self.others):
            return [typed or self.default]
        raise ValueError(" or ".join((self.default, *self.others)))

    def describe(self) -> str:
        return f"{self.default} (or {', '.join(self.others)})"
