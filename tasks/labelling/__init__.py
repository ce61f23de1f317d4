"""Labels that arrive after an audit. They are joined to its stored predictions, so no model is needed."""
