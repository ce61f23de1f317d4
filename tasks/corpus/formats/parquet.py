"""Parquet and Arrow files, which carry their own schema."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from saliency_ops.tasks.corpus import hub
from saliency_ops.tasks.corpus.formats.base import CHUNK, Reader, check_expansion
from saliency_ops.tasks.corpus.records import Record, roots

_BATCH_ROWS, _BATCH_BYTES = 256, 1 << 24


class ParquetReader(Reader):
    def examine(self) -> None:
        with self.file.open_bytes() as stream:
            schema = next((batch.schema for batch in self._batches(stream, None)), pa.schema([]))
        self.columns, self.bulky = schema.names, [each.name for each in schema if _is_bulky(each.type)]
        self.class_names = self.class_names or {}
        with suppress(TypeError, KeyError, ValueError, AttributeError):  # unless the datasets library wrote the file
            features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
            self.class_names = hub.class_names(features) | self.class_names

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        number, unpacked = 0, 0
        with self.file.open_bytes() as stream:
            packed = self.file.path.stat().st_size
            for batch in self._batches(stream, roots(columns or [], self.columns or []) or None):
                names, arrays = batch.schema.names, batch.columns
                arrays = [each.dictionary_decode() if pa.types.is_dictionary(each.type) else each for each in arrays]
                size = sum(each.nbytes for each in arrays)
                check_expansion(self.file.name, packed, unpacked := unpacked + size, self.reading)
                for cells in zip(*map(_as_python, arrays), strict=True):
                    number += 1
                    yield Record(f"row {number}", dict(zip(names, cells, strict=True)), size=size // len(batch))

    def _batches(self, stream: BinaryIO, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
        parquet = pq.ParquetFile(stream, buffer_size=CHUNK, pre_buffer=False)  # page by page, and not whole
        groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
        unpacked = sum(group.total_byte_size for group in groups)
        check_expansion(self.file.name, self.file.path.stat().st_size, unpacked, self.reading)
        for index, group in enumerate(groups):
            dictionary = max(map(_dictionary_size, map(group.column, range(group.num_columns))), default=0)
            count = _rows_at_once(group.total_byte_size / max(1, group.num_rows) + dictionary)
            yield from parquet.iter_batches(count, [index], columns, use_threads=False)


class ArrowReader(ParquetReader):
    """A stream, as `Dataset.save_to_disk` writes it, or a file in Arrow's random-access form."""

    def _batches(self, stream: BinaryIO, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
        is_stream = stream.read(6) != b"ARROW1"
        stream.seek(0)
        # Mapped, since one batch may be the whole file.
        source = pa.memory_map(str(self.file.path)) if isinstance(self.file.path, Path) else stream
        file = pa.ipc.open_stream(source) if is_stream else pa.ipc.open_file(source)
        for batch in file if is_stream else map(file.get_batch, range(file.num_record_batches)):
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


def _dictionary_size(chunk: pq.ColumnChunkMetaData) -> float:
    """In bytes, unpacked. A row can be this large, since the dictionary may be one value that every row repeats."""
    packed = chunk.data_page_offset - chunk.dictionary_page_offset if chunk.dictionary_page_offset else 0
    return float(packed * chunk.total_uncompressed_size / max(1, chunk.total_compressed_size))


def _as_python(column: pa.Array) -> list[Any]:
    if pa.types.is_float32(column.type):  # 0.7, and not 0.699999988
        column = column.cast(pa.string()).cast(pa.float64())
    with suppress(OverflowError):  # at a time that Python has no year for, such as infinity
        return list(column.to_pylist(maps_as_pydicts="lossy"))
    return [_as_python(column.slice(row, 1))[0] for row in range(len(column))] if len(column) > 1 else ["out of range"]
