"""How a row becomes a model's inputs, and how its outputs become a prediction.

A `Problem`, defined in `base`, is one kind of `Inputs` (`texts` or `images`) and one kind of `Head` (`classes`,
`answers` or `entities`). The layers above see only those two interfaces, so that every explainer serves every problem.
"""
