"""Test explanations against the model.

The `games` and the `metrics` say how far to trust an explainer, `interventions` change a text to test a word's effect,
and the `pilot` chooses the layer of a decoded explainer.
"""
