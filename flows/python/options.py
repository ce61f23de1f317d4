"""The arguments of `audit` as the settings of `saliency audit`, with the command line's own checks."""

import os
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, get_origin

from saliency_ops.basics.clouds import CLOUDS
from saliency_ops.basics.errors import InputError, choices
from saliency_ops.flows.options import read_settings
from saliency_ops.tasks.settings import AuditSettings

if TYPE_CHECKING:
    from saliency_ops.models.source import Source

_OF_FILES = (
    "input_format", "encoding", "delimiter", "quotes", "line_label", "no_header", "sheet", "json_key", "subset",
)  # fmt: skip
LOADED = "(loaded)"


class HeldSettings(AuditSettings):
    """Rows and models from memory are read from temporary copies, and recorded under names that last."""

    corpus_name: str | None = None
    weights_copy: str | None = None
    tokenizer_copy: str | None = None

    def of_results(self) -> dict[str, Any]:
        return super().of_results() | ({"corpus": [self.corpus_name]} if self.corpus_name else {})

    def source(self) -> "Source":
        from saliency_ops.models.source import PICKLED_FUNCTION, Source

        if self.weights_copy and Path(self.weights_copy, PICKLED_FUNCTION).exists():
            return Source(self.model, Path(self.weights_copy), function=PICKLED_FUNCTION)
        places: dict[str, Any] = {"model": self.weights_copy or self.model}
        places["tokenizer"] = self.tokenizer_copy or self.tokenizer
        places["allow_pickle"] = self.allow_pickle or bool(self.weights_copy)  # we wrote that pickle ourselves
        found = AuditSettings.source(self.model_copy(update=places))
        return replace(found, name=self.model)


def is_name(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def paths_in(corpus: Any) -> list[str] | None:
    """None for rows. Strings in a list are texts, unless each of them can only be meant as a file."""
    if is_name(corpus):
        return [os.fspath(corpus)]
    if isinstance(corpus, list | tuple) and corpus and all(map(_is_path, corpus)):
        return list(map(os.fspath, corpus))
    return None


def _is_path(item: object) -> bool:
    from saliency_ops.tasks.corpus.formats.registry import BY_ENDING
    from saliency_ops.tasks.store.marks import unpacked

    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    has_ending = PurePath(unpacked(item)).suffix.lower() in BY_ENDING and "://" not in item
    if item.split() != [item]:
        return has_ending and os.path.isfile(item)  # noqa: PTH113 (pathlib raises for a long text)
    return has_ending or item.startswith(tuple(f"{scheme}://" for scheme in (*CLOUDS, "hf")))


def read_options(
    options: Mapping[str, Any], paths: list[str] | None, model: Any, tokenizer: Any, is_held: bool
) -> HeldSettings:
    known = ["config", "classes", *AuditSettings.model_fields]
    for name in options:
        if name not in known:
            raise InputError(f"There is no option {name!r}. {choices(name, known)}")
        if is_held and name in _OF_FILES and options[name]:
            raise InputError(f"{name}= says how to read a file, and these rows are in memory. Leave it out.")
    options = {"class_" if name == "classes" else name: value for name, value in options.items()}
    loaded = {"model": model, "tokenizer": tokenizer}
    names = {name: each if each is None or is_name(each) else LOADED for name, each in loaded.items()}
    given = {name: value for name, value in {**options, **names, "corpus": paths}.items() if value is not None}
    settings = read_settings(Namespace(**{name: _as_typed(name, value) for name, value in given.items()}), HeldSettings)
    if is_held and settings.date and not settings.name:
        raise InputError("A window belongs to a series, and rows in memory have no path to name it by. Pass name=.")
    settings.check_placement()
    return settings.settled()


def column_name(name: object) -> str:
    """pandas names columns by any value, and by a tuple where they have several levels."""
    return ".".join(str(part) for part in name if part != "") if isinstance(name, tuple) else str(name)


def _as_typed(name: str, value: Any) -> Any:
    """As a config file would have it."""
    value = value.tolist() if hasattr(value, "tolist") else value
    field = AuditSettings.model_fields.get(name)
    if field and get_origin(field.annotation) is tuple:
        if isinstance(value, Mapping):
            return [f"{key}={'' if each is None else each}" for key, each in value.items()]
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [str(each) for each in (items if isinstance(items, list | tuple) else [items])]
    if field and field.title == "COL" and isinstance(value, int | tuple):
        return column_name(value)
    return str(Path(value)) if isinstance(value, os.PathLike) else value
