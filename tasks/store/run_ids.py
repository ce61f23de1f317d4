"""A run's id, from the start of it."""

from collections.abc import Collection

from saliency_ops.errors import InputError, choices
from saliency_ops.tasks.store.layout import Store


def completed(typed: str, known: Collection[str]) -> str:
    matches = [typed] if typed in known else [each for each in known if typed and each.startswith(typed)]
    if not matches:
        raise InputError(f"The store has no run {typed!r}. {choices(typed, sorted(known))}")
    if len(matches) > 1:
        raise InputError(f"--run {typed!r} could be any of {len(matches)} runs. Give more of the id.")
    return matches[0]


def stored_ids(store: Store, typed: Collection[str]) -> list[str]:
    """Of runs in any state, even if all but one of their files are lost."""
    paths = [*store.list("runs"), *store.list("manifests")] if typed else []
    known = {path.split("/")[1] for path in paths if path.count("/") > 1}
    return [completed(each, known) for each in typed]
