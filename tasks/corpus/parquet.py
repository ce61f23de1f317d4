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
            self.columns: list[str] | None = pq.read_schema(file.path).names

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        with self._file.reading(), pq.ParquetFile(self._file.path) as parquet:
            batches = parquet.iter_batches(1024, columns=columns and list(columns))
            for number, values in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                yield Record(f"row {number}", values)
