"""From an audit's settings to its rules."""

from pydantic import ValidationError

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.tasks.alerts.rule import Rule
from saliency_ops.tasks.alerts.rules import RULES, WatchedWord
from saliency_ops.tasks.settings import AuditSettings


def parse_rules(settings: AuditSettings) -> list[Rule]:
    rules: dict[str, Rule] = {}
    for rule in map(_parse, settings.alert):
        if rules.setdefault(rule.name, rule) != rule:
            raise InputError(f"The alert {rule.name} is set twice, with different options.")
    if settings.watch:
        rules.setdefault(WatchedWord.name, WatchedWord())
    if settings.notify and not rules:
        raise InputError(f"--notify has nothing to tell without an --alert. Choose from: {', '.join(RULES)}.")
    for rule in rules.values():
        rule.check(settings)
    return list(rules.values())


def _parse(spec: str) -> Rule:
    name, _, listed = (part.strip() for part in spec.partition(":"))
    if name not in RULES:
        raise InputError(f"There is no alert {name!r}. {choices(name, RULES)}")
    kind, options = RULES[name], dict[str, str]()
    for item in listed.split(",") if listed else []:
        typed, _, value = (part.strip() for part in item.partition("="))
        if (key := typed.replace("-", "_")) not in kind.model_fields:
            raise InputError(f"The alert {name} has no option {typed!r}. {choices(key, kind.model_fields)}")
        if key in options:
            raise InputError(f"The alert {name} has its option {key} twice.")
        options[key] = value
    try:
        return kind.model_validate(options)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        rule = first["msg"].removeprefix("Input ").partition(", unable")[0]
        raise InputError(f"{first['loc'][0]} of the alert {name} cannot be {first['input']!r}: it {rule}.") from None
