"""A run's findings as one HTML file that needs no network."""

from saliency_ops.tasks.report.page import render_report
from saliency_ops.tasks.report.publish import drop_stale_reports, publish_report
from saliency_ops.tasks.report.source import Source

__all__ = ["Source", "drop_stale_reports", "publish_report", "render_report"]
