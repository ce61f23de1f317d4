"""The files with which to mend what a run found: labels to review, and rows to train on."""
