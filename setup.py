"""flows/, tasks/ and sql/ install inside the package, because Prefect and Celery users have modules of those names.

The links in saliency_ops/ give a checkout the same shape, for editors and mypy. The build does not rest on them, since
a clone on Windows may have none.
"""

from setuptools import find_packages, setup

FOLDERS = {"saliency_ops": "saliency_ops"} | {f"saliency_ops.{name}": name for name in ("flows", "sql", "tasks")}

setup(
    package_dir=FOLDERS,
    packages=sorted(
        {*FOLDERS, *(f"{top}.{each}" for top, folder in FOLDERS.items() for each in find_packages(folder))}
    ),
)
