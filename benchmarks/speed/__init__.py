"""How fast is it, and how does it grow?"""
