"""From a model's name to its loaded weights and tokenizer.

`locating` finds the files, on disk, the Hub or a bucket, and gives a `Source`. `checkpoint` loads them, merges any
adapter and gives a `Checkpoint`. `families` says where each architecture keeps its layers, and `choices` holds what
the user decides about a model. Running the model is the job of `engine`.
"""
