"""One audit: its checks, its plan, its stages and its commit. `stages/__init__.py` lists the steps."""
