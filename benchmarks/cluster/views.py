"""All that a store's public views show. On a host, `python -m benchmarks.cluster.views STORE FILE` writes it down."""

import json
import math
import sys
from pathlib import Path
from typing import Any

from benchmarks.common.data import ROOT

Views = dict[str, list[dict[str, Any]]]

_PUBLIC = sorted(path.stem for path in (ROOT / "sql/views").glob("[!_]*.sql"))
_CLOCK = "created_at"  # the one column in which two runs may differ
_ROUNDING = 1e-4  # a score near 12 has steps of 1e-6 in fp32, and a sum of such scores may be near 0


def read(store: str) -> Views:
    from saliency_ops import connect

    views = connect(store)
    views.execute("set threads = 1")  # so that sums are taken in one order
    return {name: views.execute(f"from {name}").to_arrow_table().to_pylist() for name in _PUBLIC}


def differences(ours: Views, theirs: Views) -> list[str]:
    """A line for each view that differs by more than rounding, in any column."""
    lines = []
    for name in _PUBLIC:
        own, other = (sorted((row | {_CLOCK: None} for row in each[name]), key=_order) for each in (ours, theirs))
        if len(own) != len(other):
            lines.append(f"{name} has {len(own)} rows, and not {len(other)}")
        elif unequal := [pair for pair in zip(own, other, strict=True) if not _is_same(*pair)]:
            lines.append(f"{name} differs in {len(unequal)} rows, such as {unequal[0][0]} for {unequal[0][1]}")
    return lines


def _order(row: dict[str, Any]) -> tuple[str, list[float]]:
    exact = [value for value in row.values() if not isinstance(value, float | list | dict)]
    return repr(exact), [value for value in row.values() if isinstance(value, float)]


def _is_same(own: Any, other: Any) -> bool:
    match own, other:
        case float(), float():
            return math.isclose(own, other, rel_tol=1e-5, abs_tol=_ROUNDING) or (math.isnan(own) and math.isnan(other))
        case list(), list():
            return len(own) == len(other) and all(map(_is_same, own, other))
        case dict(), dict():
            return _is_same([*map(list, own.items())], [*map(list, other.items())])
    return bool(own == other)


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(read(sys.argv[1]), default=str))
