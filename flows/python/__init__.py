"""An audit as a call from Python. It imports Ray and Prefect only when it is called."""

from saliency_ops.flows.python.calling import audit
from saliency_ops.flows.python.result import AuditRun

__all__ = ["AuditRun", "audit"]
