import json

from saliency_ops.tasks.store.layout import FORMAT, MARKER, Store
from saliency_ops.tasks.store.publish import publish_table, publish_text
from saliency_ops.tasks.store.query import views_script
from saliency_ops.tasks.store.schemas import TABLES


def create_store(store: Store) -> None:
    """Give a new or existing store all that it needs to be queried, with this release's views."""
    publish_text(store.root / MARKER, json.dumps({"format": FORMAT}) + "\n")
    for name, schema in TABLES.items():
        publish_table(store.root / "schemas" / f"{name}.parquet", schema.empty_table())
    views, script = store.root / "views.sql", views_script()
    if not views.exists() or views.read_text("utf-8") != script:
        publish_text(views, script, replace=True)
