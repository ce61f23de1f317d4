"""What every page holds: our own scripts and styles, and Vega, Vega-Lite and Vega-Embed as one script."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from saliency_ops.basics.cache import cache_folder
from saliency_ops.tasks.store.publish import publish

_NOTICE = (
    "/* Vega, Vega-Lite and Vega-Embed. Copyright University of Washington Interactive Data Lab. BSD-3-Clause. */\n"
)


def asset(name: str) -> str:
    return files("saliency_ops.tasks.report").joinpath("templates", name).read_text("utf-8")


@cache
def charting_library() -> str:
    """Bundling takes seconds, so the result is kept between runs where the cache can be written."""
    path = cache_folder() / "report" / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError, UnicodeError):
        return path.read_bytes().decode()
    import vl_convert

    script = _NOTICE + vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    with suppress(OSError):
        publish(path, lambda temporary: temporary.write_bytes(script.encode()), replace=True)
    return script
