"""Every aggregate, curve and metric over a corpus: one view or macro a file.

Names that start with an underscore are internal.
"""

from collections.abc import Iterator
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Row = dict[str, Any]

# Each may use those before it.
_DEFINITIONS = (
    "macros/_stored",
    "macros/_margin_of_error",
    "macros/_weighted_margin",
    "macros/_wilson",
    "macros/_idf",
    "views/runs",
    "views/alerts",
    "views/documents",
    "views/predictions",
    "views/images",
    "views/_scored_documents",
    "views/token_scores",
    "views/word_scores",
    "views/layer_scores",
    "views/diagnostics",
    "views/layer_coherence",
    "views/class_tokens",
    "views/class_words",
    "views/_word_shares",
    "views/_class_shares",
    "macros/_token_overlap",
    "macros/token_overlap_up_to",
    "views/token_overlap",
    "views/_cues",
    "views/interventions",
    "views/shortcuts",
    "views/game_steps",
    "views/metric_results",
    "macros/_sliced",
    "macros/class_tokens_by_column",
    "macros/class_words_by_column",
    "macros/token_overlap_by_column",
    "macros/_verdicts",
    "macros/_error_words",
    "macros/error_words",
    "macros/error_words_by_column",
    "macros/_game_curves",
    "macros/_document_areas",
    "macros/_document_results",
    "macros/_document_metrics",
    "macros/_metrics",
    "views/game_curves",
    "views/metrics",
    "views/metric_differences",
    "macros/game_curves_by_class",
    "macros/game_curves_by_column",
    "macros/metrics_by_class",
    "macros/metrics_by_column",
)


def read(name: str) -> str:
    return files(__name__).joinpath(f"{name}.sql").read_text("utf-8")


def rows(views: "DuckDBPyConnection", name: str, /, **parameters: object) -> list[Row]:
    """Run the query of that name, such as "summary/games"."""
    return list(fetched(views.execute(read(name), parameters)))


def fetched(result: "DuckDBPyConnection") -> Iterator[Row]:
    """A query's rows, a batch at a time. Read them all before the connection's next query."""
    columns = [column for column, *_ in result.description]
    while batch := result.fetchmany(10_000):
        yield from (dict(zip(columns, row, strict=True)) for row in batch)


def definitions() -> str:
    return "\n".join(map(read, _DEFINITIONS))
