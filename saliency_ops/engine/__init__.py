"""Run a checkpoint on variants of examples, and record what an explainer asks to see.

`model.prepare` is the way in: it turns a `Checkpoint` into a `Model`, with its problem and its engine. `base.Engine` is
the interface. The `tuned` engine is one fast encoder for the BERT and ViT families, and the `general` engine observes
the checkpoint's own modules. The `decoder` reads hidden states as words, for the decoded explainers.
"""
