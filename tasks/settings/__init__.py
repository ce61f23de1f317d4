"""Settings, in small frozen groups. A command's flags, its config keys and Prefect's parameters derive from them.

A command's settings inherit from all the groups that it takes, and a function asks for just the group that it needs.
"""

from saliency_ops.tasks.settings.base import Settings, option
from saliency_ops.tasks.settings.commands import (
    AuditSettings,
    BackfillSettings,
    IdfSettings,
    LabelSettings,
    PruneSettings,
    ScheduleSettings,
    VerifySettings,
)
from saliency_ops.tasks.settings.explaining import Explaining
from saliency_ops.tasks.settings.measuring import MIN_DOC_COUNT, Measuring
from saliency_ops.tasks.settings.operating import DEFAULT_STORE, Alerting, Stored, Working
from saliency_ops.tasks.settings.reading import NO_COLUMN, Limits, Reading, Texts
from saliency_ops.tasks.settings.windows import NoData, Window

__all__ = [
    "DEFAULT_STORE", "MIN_DOC_COUNT", "NO_COLUMN", "Alerting", "AuditSettings", "BackfillSettings", "Explaining",
    "IdfSettings", "LabelSettings", "Limits", "Measuring", "NoData", "PruneSettings", "Reading", "ScheduleSettings",
    "Settings", "Stored", "Texts", "VerifySettings", "Window", "Working", "option",
]  # fmt: skip
