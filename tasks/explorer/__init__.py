"""`saliency explore`: a local web app over a store. It renders with the report's queries, charts and templates."""

from saliency_ops.tasks.explorer.app import create_app

__all__ = ["create_app"]
