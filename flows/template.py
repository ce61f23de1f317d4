"""An empty, migrated Prefect database, kept between commands. Migrating a new one takes half of the server's start."""

import shutil
import sqlite3
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from saliency_ops.basics.cache import cache_folder


def _template() -> Path:
    return cache_folder() / "prefect" / f"{version('prefect')}.db"


def copy_template(database: Path) -> bool:
    """Returns whether there was a sound one."""
    with suppress(OSError, sqlite3.Error):
        shutil.copyfile(_template(), database)
        with closing(sqlite3.connect(database)) as connection:
            if connection.execute("select quick_check from pragma_quick_check, alembic_version").fetchall() == [
                ("ok",)
            ]:
                return True
    database.unlink(missing_ok=True)
    return False


def keep_template(database: Path) -> None:
    """Before any client has written to it, and only where the cache can be written."""
    from saliency_ops.tasks.store.publish import publish  # with it come Arrow and DuckDB, which a server has no use for

    with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(database)) as connection:
        publish(_template(), lambda path: connection.execute("vacuum into ?", [str(path)]), replace=True)
