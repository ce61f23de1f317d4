"""A model in a bucket, copied into the cache."""

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from saliency_ops.basics.buckets import BucketPath
from saliency_ops.basics.cache import cache_folder
from saliency_ops.basics.errors import InputError

_BYTES_A_READ = 32 << 20  # large, since each read takes two requests


def fetch(url: str, patterns: Sequence[str], weight_forms: Sequence[Sequence[str]]) -> Path:
    """Copy the files that match the patterns, and the weights in the first of their forms that is there.

    The copy's folder is named by the files' ETags, so a model that is uploaded again is fetched again.
    """
    folder = BucketPath.at(url, "model")
    etags = {path: status.etag for path, status in folder.below() if folder in (path.parent, path.parent.parent)}

    def matching(wanted: Sequence[str]) -> dict[BucketPath, str]:
        return {
            path: etag
            for path, etag in etags.items()
            if any(path.match(each) and path.parents[each.count("/")] == folder for each in wanted)
        }

    files = matching(patterns) | next(filter(None, map(matching, weight_forms)), {})
    if not files:
        raise InputError(f"There is no model at {url}. Name the prefix that holds its config.json.")
    copy = cache_folder() / "models" / hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:24]
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
            (partial := Path(scratch, "model")).mkdir()
            for path in files:
                (own := partial / path.key.removeprefix(folder.key).lstrip("/")).parent.mkdir(exist_ok=True)
                with path.open() as remote, own.open("wb") as local:
                    shutil.copyfileobj(remote, local, _BYTES_A_READ)
            try:
                partial.rename(copy)
            except OSError:
                if not copy.exists():  # otherwise another worker was quicker
                    raise
    return copy
