"""A run's findings as one HTML file that needs no network."""

from saliency_ops.tasks.report.inputs import ReportInputs
from saliency_ops.tasks.report.page import render_report
from saliency_ops.tasks.report.publish import drop_stale_reports, publish_report

__all__ = ["ReportInputs", "drop_stale_reports", "publish_report", "render_report"]
