"""The files that a check writes for others to read. They are the user's own, so no store keeps them."""

from pathlib import Path

from saliency_ops.basics.buckets import BucketPath, is_url
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.gate.judging import Judgement
from saliency_ops.tasks.gate.writing import as_html, as_junit, as_markdown
from saliency_ops.tasks.settings.checking import CheckSettings


def write_files(found: Judgement, settings: CheckSettings) -> str | None:
    """Returns where the report lies."""
    if settings.junit:
        _write(settings.junit, as_junit(found, settings.strict))
    if settings.markdown:
        _write(settings.markdown, as_markdown(found))
    if page := settings.html or (None if settings.no_report else f"saliency-check-{found.candidate.run_id}.html"):
        _write(page, as_html(found))
    return page


def _write(location: str, text: str) -> None:
    """A local file is written in place, since CI may hand over one that it holds open, or a pipe."""
    if is_url(location):
        BucketPath.at(location, "file").write_bytes(text.encode(), replace=True)
        return
    try:
        (path := Path(location).expanduser()).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{location} cannot be written: {error.strerror}.") from error
