"""How much one row or file may hold, so that a damaged or hostile one costs little time and memory."""

from typing import Any

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.settings import Limits

_FREE_BYTES = 32 << 20  # that any file may unpack to
_MOST_EXPANSION = 500  # prose packs to about a third, and repetitive logs to a fiftieth


def check_expansion(name: str, packed: int, unpacked: int, limits: Limits) -> None:
    if limits.max_decompressed_size is not None:
        if unpacked > limits.max_decompressed_size:
            raise InputError(
                f"{name} unpacks to more than {limits.max_decompressed_size:,} bytes. Raise --max-decompressed-size."
            )
    elif unpacked > max(_FREE_BYTES, packed * _MOST_EXPANSION):
        raise InputError(
            f"{name} unpacks to over {_MOST_EXPANSION} times its size. If that is as it should be, allow it with"
            " --max-decompressed-size, such as 10GB."
        )


def long_line(limits: Limits) -> str:
    return f"it is longer than the {limits.max_line_size:,} characters that --max-line-size allows"


def long_document(noun: str, limits: Limits) -> str:
    return f"the {noun} is longer than the {limits.max_document_size:,} characters that --max-document-size allows"


def deep_nesting(limits: Limits) -> str:
    return f"it is nested deeper than the {limits.max_nesting} levels that --max-nesting allows"


def is_too_deep(value: Any, limits: Limits) -> bool:
    level = [value]
    for _ in range(limits.max_nesting):
        inner = (each for parent in level for each in (parent.values() if isinstance(parent, dict) else parent))
        if not (level := [each for each in inner if isinstance(each, dict | list)]):
            return False
    return True
