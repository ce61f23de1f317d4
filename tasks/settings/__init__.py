"""Each command's settings as one frozen object. Its flags, its config keys and Prefect's parameters derive from it."""

from saliency_ops.tasks.settings.base import Settings, option
from saliency_ops.tasks.settings.commands import (
    MIN_DOC_COUNT,
    Alerting,
    AuditSettings,
    BackfillSettings,
    IdfSettings,
    PruneSettings,
    ScheduleSettings,
    Stored,
    VerifySettings,
    Working,
)
from saliency_ops.tasks.settings.explaining import Explaining
from saliency_ops.tasks.settings.reading import Limits, Reading, Texts

__all__ = [
    "MIN_DOC_COUNT",
    "Alerting",
    "AuditSettings",
    "BackfillSettings",
    "Explaining",
    "IdfSettings",
    "Limits",
    "PruneSettings",
    "Reading",
    "ScheduleSettings",
    "Settings",
    "Stored",
    "Texts",
    "VerifySettings",
    "Working",
    "option",
]
