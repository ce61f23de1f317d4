"""Bundles: a large file, or small ones that follow one another. Each is read, packed and cached as one."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from saliency_ops.basics.buckets import Status
from saliency_ops.redaction.redactor import VERSION
from saliency_ops.tasks.corpus.ahead import for_each
from saliency_ops.tasks.corpus.documents import OpenFile
from saliency_ops.tasks.corpus.places import Place
from saliency_ops.tasks.corpus.redaction import Redaction
from saliency_ops.tasks.corpus.timing import Span
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.runtime.held import is_held
from saliency_ops.tasks.settings import Limits
from saliency_ops.tasks.store import Store, paths

# Raise it when the same file would be read into other rows, so that cached readings are not trusted.
READER_VERSION = 3
# A late file has at most this much copied again, and a part's own cost is slight beside it.
_MOST_FILES, _MOST_BYTES = 1024, 2 << 20


class Version(NamedTuple):
    """It changes whenever its file does."""

    size: int
    stamp: str

    @classmethod
    def of(cls, path: Place) -> "Version":
        status = path.stat()
        stamp = status.etag if isinstance(status, Status) else f"{status.st_mtime_ns} {status.st_ctime_ns}"
        return cls(status.st_size, str(stamp))


class _Spans(BaseModel):
    spans: list[Span]


@dataclass(frozen=True)
class Bundle:
    files: Sequence[OpenFile]
    versions: Sequence[Version]  # from before the files were read

    @property
    def spans(self) -> list[Span]:
        """Of the files whose times are known."""
        return [each.timing.span for each in self.files if each.timing and each.timing.span]

    @property
    def lacks_spans(self) -> bool:
        return any(each.timing and not each.timing.span for each in self.files)

    def adopt_spans(self, spans: Sequence[Span]) -> None:
        for source, span in zip(self.files, spans, strict=False):
            if source.timing:
                source.timing.span = span

    def recall_spans(self, store: Store) -> None:
        if self._spans_path and self.lacks_spans:
            for found in store.read_records([self._spans_path], _Spans, skip_damaged=True).values():
                self.adopt_spans(found.spans)

    def keep_spans(self, store: Store) -> None:
        if self._spans_path and not self.lacks_spans:
            store.publish_record(self._spans_path, _Spans(spans=self.spans))

    def in_window(self) -> list[OpenFile]:
        """The files that are not known to lie outside it."""
        return [
            each
            for each in self.files
            if not ((timing := each.timing) and timing.span) or timing.span.meets(timing.window)
        ]

    def reading_path(self, redaction: Redaction, limit: int | None) -> str | None:
        """Where the store says what these files became, if that depends on nothing but them."""
        if not all(map(_is_cached, self.files)):
            return None
        timing, redactor = self.files[0].timing, redaction.redactor
        hidden = redactor and [VERSION, asdict(redactor), redaction.has_answers, redaction.pseudonym("")]
        columns = [vars(each.columns) for each in self.files]
        window = timing and [str(timing.window), timing.window.unit]
        return paths.record(paths.SOURCES, short_hash(self._identity, hidden or None, columns, limit, window))

    @cached_property
    def _spans_path(self) -> str | None:
        is_kept = self.files[0].timing and not self.files[0].file.members
        return paths.record(paths.SOURCES, f"spans-{self._identity}") if is_kept else None

    @cached_property
    def _identity(self) -> str:
        facts: list[object] = [READER_VERSION, self.files[0].limits.model_dump(include=set(Limits.model_fields))]
        for source, version in zip(self.files, self.versions, strict=True):
            file, timing = source.file, source.timing
            times = timing and [timing.column, timing.window.timezone, timing.times.date_order]
            facts.append([str(file.path), file.name, file.format, version, source.reader.form, times])
        return short_hash(facts)


def versions_of(files: Sequence[OpenFile]) -> list[Version]:
    return list(for_each(lambda file: Version.of(file.path), [each.file for each in files]))


def bundles_of(files: Sequence[OpenFile]) -> Iterator[Bundle]:
    """Too many files are parted before the one whose name has the highest hash, and so on within each side.

    So the cuts go by names and not by counts, and a late file seldom moves any but those beside it.
    """
    versions = versions_of(files)
    ends = list(accumulate((each.size for each in versions), initial=0))
    ranks = [hashlib.sha256(json.dumps(each.file.name).encode()).digest()[:8] for each in files]
    stretches = [(0, len(files))] if files else []
    while stretches:
        start, stop = stretches.pop()
        if stop - start == 1 or (stop - start <= _MOST_FILES and ends[stop] - ends[start] <= _MOST_BYTES):
            yield Bundle(files[start:stop], versions[start:stop])
        else:
            cut = max(range(start + 1, stop), key=ranks.__getitem__)
            stretches += [(cut, stop), (start, cut)]


def _is_cached(source: OpenFile) -> bool:
    """An image can change under its manifest, and a filter's rows with the date. No part holds answers."""
    file = source.file
    if source.columns.image or file.members or source.filter or source.drawn or source.columns.served:
        return False
    return not (isinstance(file.path, Path) and is_held(file.path))  # its path never comes again
