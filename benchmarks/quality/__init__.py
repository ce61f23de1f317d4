"""Are its results right?"""
