"""The release gate: whether a candidate model may take the place of the current one."""
