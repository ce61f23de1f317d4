import json
from collections.abc import Collection, Iterator
from itertools import chain

import pyarrow.parquet as pq

from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.records import Record


class ParquetReader:
    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.form: dict[str, str] = {}
        with file.reading():
            self._schema = pq.read_schema(file.path)
        self.columns: list[str] | None = self._schema.names

    def class_names(self, column: str) -> dict[str, str]:
        """The name of each index, where the Hugging Face datasets library recorded them."""
        try:
            names = json.loads(self._schema.metadata[b"huggingface"])["info"]["features"][column]["names"]
            return {str(index): str(name) for index, name in enumerate(names)}
        except (TypeError, KeyError, ValueError):
            return {}

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        with self._file.reading(), pq.ParquetFile(self._file.path) as parquet:
            batches = parquet.iter_batches(1024, columns=columns and list(columns))
            for number, values in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                yield Record(f"row {number}", values)
