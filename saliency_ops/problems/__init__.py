"""What a task is: how a row becomes model inputs, and how outputs become a prediction."""
