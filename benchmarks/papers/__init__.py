"""Does it reproduce the papers that its explainers come from?"""
