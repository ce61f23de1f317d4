"""Parquet and Arrow files, which carry their own schema."""

import json
import re
from collections.abc import Collection, Iterator
from operator import mul
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.limits import check_expansion
from saliency_ops.tasks.corpus.nested import roots
from saliency_ops.tasks.corpus.records import Reader, Record
from saliency_ops.tasks.settings import Limits

_BATCH_ROWS, _BATCH_BYTES = 256, 1 << 24


class ParquetReader(Reader):
    def __init__(self, file: CorpusFile, limits: Limits) -> None:
        super().__init__()
        self._file, self._limits = file, limits
        with file.reading():
            self._schema = self._read_schema()
        self.columns = self._schema.names
        self.bulky = [each.name for each in self._schema if _is_bulky(each.type)]

    def _read_schema(self) -> pa.Schema:
        with self._file.path.open("rb") as stream:
            return pq.read_schema(stream)

    def _batches(self, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
        # With a buffer, a row group is read page by page and not whole.
        with (
            self._file.path.open("rb") as stream,
            pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as parquet,
        ):
            groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
            unpacked = sum(group.total_byte_size for group in groups)
            check_expansion(self._file.name, self._file.path.stat().st_size, unpacked, self._limits)
            for index, group in enumerate(groups):
                count = _rows_at_once(group.total_byte_size / max(1, group.num_rows) + _largest_dictionary(group))
                yield from parquet.iter_batches(count, [index], columns, use_threads=False)

    def class_names(self, column: str) -> dict[str, str]:
        """As the Hugging Face datasets library records them."""
        try:
            feature = json.loads(self._schema.metadata[b"huggingface"])["info"]["features"][column]
            return {str(index): str(name) for index, name in enumerate(feature.get("feature", feature)["names"])}
        except (TypeError, KeyError, ValueError, AttributeError):
            return {}

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        number, unpacked = 0, 0
        with self._file.reading():
            packed = self._file.path.stat().st_size
            for batch in self._batches(roots(columns, self._schema.names) or None if columns else None):
                batch = _without_dictionaries(batch)
                size = batch.nbytes
                check_expansion(self._file.name, packed, unpacked := unpacked + size, self._limits)
                for cells in zip(*map(_as_python, batch.columns), strict=True):
                    number += 1
                    yield Record(
                        f"row {number}", dict(zip(batch.schema.names, cells, strict=True)), size=size // len(batch)
                    )


class ArrowReader(ParquetReader):
    """A stream, as `Dataset.save_to_disk` writes it, or a file in Arrow's random-access form."""

    def _open(self) -> pa.RecordBatchReader:
        path = self._file.path
        source = pa.memory_map(str(path)) if isinstance(path, Path) else path.open()  # one batch may be the whole file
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
            count = _rows_at_once(batch.nbytes / max(1, len(batch)))
            for start in range(0, len(batch), count):
                yield batch.slice(start, count).select(columns or range(batch.num_columns))


def _is_bulky(kind: pa.DataType) -> bool:
    """A list, such as an embedding, or bytes, such as an image."""
    if pa.types.is_struct(kind):
        return any("binary" in str(each.type) for each in kind)
    return bool(re.match(r"\w*(list|binary)|extension<arrow.fixed_shape_tensor", str(kind)))


def _rows_at_once(bytes_per_row: float) -> int:
    return max(1, min(_BATCH_ROWS, int(_BATCH_BYTES / max(1, bytes_per_row))))


def _largest_dictionary(group: pq.RowGroupMetaData) -> float:
    """In bytes, unpacked. It may be one value, which every row repeats."""
    chunks = [chunk for chunk in map(group.column, range(group.num_columns)) if chunk.dictionary_page_offset]
    expansions = [chunk.total_uncompressed_size / max(1, chunk.total_compressed_size) for chunk in chunks]
    sizes = [chunk.data_page_offset - chunk.dictionary_page_offset for chunk in chunks]
    return float(max(map(mul, sizes, expansions), default=0))


def _without_dictionaries(batch: pa.RecordBatch) -> pa.RecordBatch:
    """So that a batch's size is that of its own rows."""
    columns = [each.dictionary_decode() if pa.types.is_dictionary(each.type) else each for each in batch.columns]
    return pa.record_batch(columns, batch.schema.names)


def _as_python(column: pa.Array) -> list[Any]:
    if pa.types.is_float32(column.type):  # 0.7, and not 0.699999988
        column = column.cast(pa.string()).cast(pa.float64())
    try:
        return list(column.to_pylist(maps_as_pydicts="lossy"))
    except OverflowError:  # a time that Python has no year for, such as infinity
        return [_scalar(each) for each in column]


def _scalar(value: pa.Scalar) -> Any:
    try:
        return value.as_py(maps_as_pydicts="lossy")
    except OverflowError:
        return "out of range"
