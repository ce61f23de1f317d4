"""Call transformers' loaders quietly, and turn their errors into one line that names the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError

import torch
from transformers.utils import logging as transformers_logging

from saliency_ops.basics.errors import InputError, first_line


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Silence transformers' load reports, whose findings are checked here, and name the model in its errors."""
    verbosity, had_bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        with torch.inference_mode(False):
            yield
    except InputError:
        raise
    except Exception as error:  # tokenizers reports a damaged file with a bare Exception
        if "trust_remote_code" in str(error):
            raise needs_code(name) from error
        if isinstance(error, UnpicklingError) and "weights_only" in str(error):
            raise InputError(
                f"The pickled weights of {name} are damaged, or hold more than tensors and could run code as they"
                " load. If you trust them, pass --allow-pickle."
            ) from error
        raise InputError(f"{name} cannot be loaded: {first_line(error)}") from error
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()


def needs_code(name: str) -> InputError:
    return InputError(f"{name} needs Python code of its own. If you trust it, pass --allow-remote-code.")
