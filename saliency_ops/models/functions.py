"""A model that is only a Python function from texts to probabilities: where it is, and what its answers mean."""

import importlib
import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from saliency_ops.basics.arrays import Doubles
from saliency_ops.basics.errors import InputError, RowError, first_line
from saliency_ops.models.source import PICKLED_FUNCTION, Source

_NAME = re.compile(r"(?:.+\.py|[^\W\d][\w.]*):[^\W\d][\w.]*")

Row = str | tuple[str, ...]


class Function:
    def __init__(self, name: str, given: Any) -> None:
        """`given` is the function, or a classifier that has `predict_proba`."""
        self.name = name
        self.call: Callable[[list[Row]], Any] = getattr(given, "predict_proba", given)
        if not callable(self.call):
            raise InputError(f"{name} is a {type(given).__name__}, and not a function from texts to probabilities.")
        own = getattr(getattr(self.call, "__self__", given), "classes_", None)
        self.names: list[str] | None = None if own is None else [str(each) for each in own]  # of its outputs

    def __call__(self, rows: Sequence[Row]) -> Doubles:
        """(rows, outputs)"""
        try:
            answers = self.call(list(rows))
        except MemoryError:
            raise
        except Exception as error:  # it is the user's own code
            given = "a list of texts" if isinstance(rows[0], str) else "a list of pairs"
            fact = f"{self.name} fails on {given} ({type(error).__name__}"
            raise RowError(f"{fact}: {first_line(error)}).", unquoted=f"{fact}).") from error
        try:
            table = np.array([self._numbers(each) for each in self._rows(answers)], np.float64)
        except InputError:
            raise
        except (TypeError, ValueError, KeyError):  # its message could quote an answer, and so a text
            raise self._malformed("its answers are not numbers in one of these forms") from None
        if table.ndim not in (1, 2) or len(table) != len(rows) or not table.size:
            raise self._malformed(f"its answer to {len(rows)} texts has the shape {table.shape}")
        return table.reshape(len(rows), -1)

    def _rows(self, answers: Any) -> Any:
        if hasattr(answers, "columns"):
            return answers.to_dict("records")
        return answers.tolist() if hasattr(answers, "tolist") else answers

    def _numbers(self, answer: Any) -> Any:
        if isinstance(answer, list) and answer and isinstance(answer[0], Mapping):  # as from a pipeline with top_k=None
            answer = {each["label"]: each["score"] for each in answer}
        if not isinstance(answer, Mapping):
            return answer.tolist() if hasattr(answer, "tolist") else answer
        if answer.keys() == {"label", "score"}:
            raise self._malformed("it gives the likeliest class alone, and a pipeline needs top_k=None")
        by_name = {str(name): float(value) for name, value in answer.items()}
        self.names = self.names or sorted(by_name)  # they often come sorted by probability
        if by_name.keys() != set(self.names):
            raise InputError(
                f"{self.name} answers with the classes {', '.join(sorted(by_name))}, and not {', '.join(self.names)}."
                " It must give every class each time, and --class must name them all, as it spells them."
            )
        return [by_name[name] for name in self.names]

    def _malformed(self, cause: str) -> InputError:
        return InputError(
            f"{self.name} must take a list of texts, and return for each a row of probabilities, a dict of them by"
            f" class, or one probability ({cause})."
        )


def names_function(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not Path(name).exists()


def locate_function(name: str) -> Source:
    """MODULE:FUNCTION, with the module in the working folder or installed, or FILE.py:FUNCTION."""
    place, _, attribute = name.rpartition(":")
    file = Path(place).expanduser().resolve() if place.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"The file {place}, which is to hold {attribute}, does not exist.")
    folder, place = (file.parent, file.stem) if file else (Path.cwd(), place)
    source = Source(name, folder, function=f"{place}:{attribute}")
    if not (found := source.function_file()):
        raise InputError(f"There is no module {place}, in the working folder or among the installed ones.")
    if file and found.resolve() != file:
        raise InputError(f"Python has another module named {place}, in {found}. Give {file.name} another name.")
    return source


def load_function(source: Source) -> Function:
    module, _, attribute = str(source.here().function).partition(":")
    try:
        if source.function == PICKLED_FUNCTION:
            found = pickle.loads((source.folder / PICKLED_FUNCTION).read_bytes())
        else:
            found = reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{source.name} cannot be loaded ({type(error).__name__}: {first_line(error)}).") from error
    return Function(source.name, found)
