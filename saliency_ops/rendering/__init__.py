"""The `Explanation` that users are given, and how it is shown: as highlighted text, or as a heat map."""
