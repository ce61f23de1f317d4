"""A run's id, from the start of it."""

from collections.abc import Collection

from saliency_ops.basics.errors import InputError, choices


def whole_id(typed: str, known: Collection[str]) -> str:
    matches = [typed] if typed in known else [each for each in known if typed and each.startswith(typed)]
    if not matches:
        raise InputError(f"The store has no run {typed!r}. {choices(typed, sorted(known))}")
    if len(matches) > 1:
        raise InputError(f"--run {typed!r} could be any of {len(matches)} runs. Give more of the id.")
    return matches[0]
