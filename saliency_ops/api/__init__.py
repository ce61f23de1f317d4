"""Explain texts and images in this process, with no Ray, Prefect or store."""

from saliency_ops.api.explainer import Explainer

__all__ = ["Explainer"]
