"""Swap a gender, nationality, religion or first name in a text for its counterparts. It needs no model.

`words.toml` lists the words, `lexicon` reads that file, `mentions` finds them in a text, and `swaps` replaces them.
"""
