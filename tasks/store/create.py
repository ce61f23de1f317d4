import json
import uuid

from saliency_ops.tasks.store.backends import Bucket
from saliency_ops.tasks.store.layout import FORMAT, MARKER, Store
from saliency_ops.tasks.store.query import views_script
from saliency_ops.tasks.store.schemas import TABLES
from saliency_ops.tasks.terminal import notice


def create_store(store: Store) -> None:
    """Give a new or existing store all that it needs to be queried, with this release's views."""
    present = store.list("schemas")  # before the marker: from then on a query needs them
    for name, schema in TABLES.items():
        if (path := f"schemas/{name}.parquet") not in present:
            store.publish_table(path, schema.empty_table())
    is_new = store.publish_text(MARKER, json.dumps({"format": FORMAT, "id": uuid.uuid4().hex}) + "\n")
    if is_new and isinstance(store.backend, Bucket) and not store.backend.lets_the_first_writer_win(MARKER):
        notice("This S3 server ignores conditional writes. Run only one audit at a time on this store.")
    script = views_script()
    if not store.has("views.sql") or store.backend.read("views.sql") != script.encode():
        store.publish_text("views.sql", script, replace=True)
