"""Images in a corpus: a column of paths, of bytes, or in the form that `datasets` writes."""

import posixpath
from typing import Any

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.s3 import SCHEME, S3Path
from saliency_ops.problems import pictures
from saliency_ops.tasks.corpus.places import Place
from saliency_ops.tasks.corpus.records import as_text


def is_image(cell: Any) -> bool:
    if isinstance(cell, dict):
        return cell.keys() == {"bytes", "path"}
    return isinstance(cell, bytes) or (isinstance(cell, str) and cell.strip().lower().endswith(pictures.SUFFIXES))


def image_name(cell: Any) -> str | None:
    name = cell.get("path") if isinstance(cell, dict) else cell
    return name if isinstance(name, str) else None


def image_bytes(cell: Any, folder: Place, noun: str) -> bytes | None:
    """None for an empty cell. A relative path starts at the folder of the file that holds it."""
    if isinstance(cell, dict) and cell.keys() & {"bytes", "path"}:
        cell = cell.get("bytes") or cell.get("path")
    if isinstance(cell, bytes):
        return pictures.check_header(cell, noun)
    if not (typed := (as_text(cell) or "").strip()):
        return None
    if not isinstance(cell, str) or ("://" in typed and not (isinstance(folder, S3Path) and typed.startswith(SCHEME))):
        raise InputError(f"the {noun} is neither a local file's path nor its bytes")
    if not isinstance(folder, S3Path):
        return pictures.read_file(folder / typed, noun)
    path = S3Path.at(typed, noun) if typed.startswith(SCHEME) else S3Path(posixpath.normpath(str(folder / typed)))
    if not path.is_file():
        raise InputError(f"the {noun} file does not exist")
    with path.open() as file:
        return pictures.check_header(file.read(min(path.stat().st_size, pictures.MOST_BYTES + 1)), noun)
