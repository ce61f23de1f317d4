"""How the learned explainer gets its student.

`syllabus` says which documents serve for what. In `lessons` the teacher explains some of them, `training` fits a
student to those, and `exam` plays it against the teacher on others, for a `grade`. `course` does all that in one
process, and an audit's stage does it on many workers. `saving` turns a student into a file, and back.
"""
