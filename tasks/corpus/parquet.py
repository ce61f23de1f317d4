"""Parquet and Arrow files, which carry their own schema."""

import json
from collections.abc import Collection, Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.records import Record

_BATCH_ROWS = 256  # a row may hold an image


class ParquetReader:
    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.form: dict[str, str] = {}
        with file.reading():
            self._schema = self._read_schema()
        self.columns: list[str] | None = self._schema.names

    def _read_schema(self) -> pa.Schema:
        return pq.read_schema(self._file.path)

    def _batches(self, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(self._file.path) as parquet:
            yield from parquet.iter_batches(_BATCH_ROWS, columns=columns)

    def class_names(self, column: str) -> dict[str, str]:
        """The name of each index, where the Hugging Face datasets library recorded them."""
        try:
            feature = json.loads(self._schema.metadata[b"huggingface"])["info"]["features"][column]
            return {str(index): str(name) for index, name in enumerate(feature.get("feature", feature)["names"])}
        except (TypeError, KeyError, ValueError, AttributeError):
            return {}

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        with self._file.reading():
            batches = self._batches(list(columns) if columns else None)
            for number, values in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                yield Record(f"row {number}", values)


class ArrowReader(ParquetReader):
    """A stream, as `Dataset.save_to_disk` writes it, or a file in Arrow's random-access form."""

    def _open(self) -> pa.RecordBatchReader:
        source = pa.memory_map(str(self._file.path))
        is_stream = source.read(6) != b"ARROW1"
        source.seek(0)
        if is_stream:
            return pa.ipc.open_stream(source)
        file = pa.ipc.open_file(source)
        return pa.RecordBatchReader.from_batches(file.schema, map(file.get_batch, range(file.num_record_batches)))

    def _read_schema(self) -> pa.Schema:
        return self._open().schema

    def _batches(self, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
        for batch in self._open():
            for start in range(0, len(batch), _BATCH_ROWS):
                yield batch.slice(start, _BATCH_ROWS).select(columns or batch.schema.names)
