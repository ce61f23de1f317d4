"""Explanations as people see them: highlighted text and heat maps."""
