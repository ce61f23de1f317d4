"""The pages. Each function gathers the values of the template of its name, and app.py gives it its address."""
