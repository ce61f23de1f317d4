"""Every aggregate, curve and metric over a corpus: one view or macro a file.

Names that start with an underscore are internal.
"""

from importlib.resources import files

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


def definitions() -> str:
    return "\n".join(map(read, _DEFINITIONS))
