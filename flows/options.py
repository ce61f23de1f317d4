"""Flags and config files, both derived from a settings class."""

import tomllib
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import ValidationError

from saliency_ops.basics.buckets import refuse_credentials
from saliency_ops.basics.errors import InputError, choices
from saliency_ops.tasks.settings import BackfillSettings, ScheduleSettings, Settings
from saliency_ops.tasks.settings.checking import CheckSettings

S = TypeVar("S", bound=Settings)


def add_options(parser: ArgumentParser, settings: type[Settings], without: Collection[str] = ()) -> None:
    for name, field in settings.model_fields.items():
        if name in without:
            continue
        is_repeated = get_origin(field.annotation) is tuple
        shown = " and ".join(field.default) if is_repeated and not field.is_required() else field.default
        has_default = not field.is_required() and shown not in (None, "") and field.annotation is not bool
        options: dict[str, Any] = {"default": SUPPRESS, "help": field.description}
        if name == "corpus":
            parser.add_argument(name, nargs="*", metavar=field.title, **options)
            continue
        options["help"] += "; may be repeated" if is_repeated else ""
        options["help"] += f" (default: {shown})" if has_default else ""
        if field.annotation is bool:
            options["action"] = "store_true"
        elif get_origin(field.annotation) is Literal:
            options["metavar"] = "|".join(get_args(field.annotation))
        else:
            options |= {"metavar": field.title, "action": "append" if is_repeated else "store"}
        if name == "class_":
            options |= {"action": "extend", "nargs": "+"}
        parser.add_argument(_flag(name), dest=name, **options)


def add_config(parser: ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE.toml", help="an audit's options as keys; flags overrule them")


def read_settings(arguments: Namespace, settings: type[S]) -> S:
    config = _read_config(path) if (path := getattr(arguments, "config", None)) else {}
    given = {name: value for name, value in (config | vars(arguments)).items() if name in settings.model_fields}
    for name, value in given.items():
        for each in value if isinstance(value, list) else [value]:
            refuse_credentials(str(each), name)
    try:
        return settings.model_validate(given)
    except ValidationError as invalid:
        name = str(invalid.errors()[0]["loc"][0])
        if name not in given:
            needed = f"The key {name} in {path}" if settings is ScheduleSettings else _flag(name)
            raise InputError(f"{needed} is required: {settings.model_fields[name].description}.") from None
        rules = [error["msg"].removeprefix("Input ") for error in invalid.errors() if error["loc"][0] == name]
        where = _flag(name) if name in vars(arguments) else f"{name} in {path}"
        raise InputError(f"{where} cannot be {given[name]!r}: it {', or '.join(rules)}.") from None


def _read_config(path: str) -> dict[str, Any]:
    """One file can serve every command: each takes the keys that it knows."""
    commands = BackfillSettings, ScheduleSettings, CheckSettings
    keys = {name.rstrip("_"): name for command in commands for name in command.model_fields}
    keys |= {name: name for name in ("keep_tokens", "grace")}
    try:
        config = {
            key.replace("-", "_"): value for key, value in tomllib.loads(Path(path).read_text("utf-8-sig")).items()
        }
    except (OSError, ValueError) as error:
        raise InputError(f"The config file {path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    for key in config.keys() - keys.keys():
        raise InputError(f"{path} has an unknown key {key!r}. {choices(key, keys)}")
    return {keys[key]: value for key, value in config.items()}


def _flag(name: str) -> str:
    return f"--{name.rstrip('_').replace('_', '-')}"
