"""Run a checkpoint on variants of examples, and record what an explainer asks to see.

`model.prepare` is the way in: it turns a `Checkpoint` into a `Model`, with its problem and its engine. `base.Engine` is
the interface. The `tuned` engine is one fast encoder for the families in `FAMILIES`, the `general` engine observes the
checkpoint's own modules, and a `black_box` only predicts. `composed` joins several readings of one row, and `problem`
decides what a checkpoint is asked. The `decoder` reads hidden states as words, for the decoded explainers.
"""
