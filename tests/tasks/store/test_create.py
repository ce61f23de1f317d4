from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from saliency_ops import InputError, connect
from saliency_ops.tasks.store import Store, create_store
from saliency_ops.tasks.store.backends import Folder


def test_a_store_whose_maker_dies_at_any_write_is_either_none_yet_or_answers(tmp_path, monkeypatch):
    store, write = Store.at(tmp_path), Folder.write

    def dying(self, path, data, replace):
        if write(self, path, data, replace):
            raise KeyboardInterrupt
        return False

    monkeypatch.setattr(Folder, "write", dying)
    for deaths in count():
        store.check_writable()
        try:
            create_store(store)
        except KeyboardInterrupt:
            assert not store.exists() or connect(tmp_path).execute("from documents").fetchall() == []
        else:
            assert deaths > 5 and store.exists()
            return


@pytest.mark.parametrize("name", ["documents.parquet", "mine.parquet"])
def test_a_users_own_schemas_are_not_taken_for_half_a_store(tmp_path, name):
    (tmp_path / "schemas").mkdir()
    pq.write_table(pa.table({"a": [1]}), tmp_path / "schemas" / name)
    with pytest.raises(InputError, match="is not a store, and has its own schemas"):
        Store.at(tmp_path).check_writable()
