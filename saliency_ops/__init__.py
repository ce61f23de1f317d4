"""Explain what a transformer classifier relies on, over a whole corpus.

The library's packages, each of which imports only those before it: `basics`, `models`, `problems`, `engine`,
`explainers`, and then `evaluation` and `rendering`. `api` and `plugin` are its public face. The pipeline that runs it
over a corpus is in `tasks`, `flows` and `sql`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from saliency_ops.basics.errors import InputError

if TYPE_CHECKING:
    from saliency_ops.api import Explainer
    from saliency_ops.flows.python import AuditRun, audit
    from saliency_ops.rendering.explanation import Explanation
    from saliency_ops.tasks.store import connect

__all__ = ["AuditRun", "Explainer", "Explanation", "InputError", "audit", "connect"]

# Exported lazily, so that `saliency query` and `saliency --help` never pay for importing torch.
_HOMES = {
    "AuditRun": "flows.python",
    "Explainer": "api",
    "Explanation": "rendering.explanation",
    "audit": "flows.python",
    "connect": "tasks.store.query",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
