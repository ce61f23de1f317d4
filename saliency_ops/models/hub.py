"""One commit of a Hugging Face Hub repository, copied into the Hub's own cache."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import (
    HfHubHTTPError,
    HFValidationError,
    IncompleteSnapshotError,
    LocalEntryNotFoundError,
    RevisionNotFoundError,
)
from tqdm import tqdm

from saliency_ops.basics.errors import InputError

# A model runs without these, and caches are often filled without them.
EXTRAS = ["README.md", "chat_template.jinja", "modules.json"]
_BAR_DELAY = 3  # seconds: longer than it takes to find that a model is cached


class _LateBar(tqdm):  # type: ignore[misc]
    """A progress bar that appears only on a terminal, and only after a delay, so that a cached model shows none."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.pop("name", None)
        super().__init__(*args, **kwargs | {"delay": _BAR_DELAY, "leave": False, "disable": None})

    def refresh(self, *args: Any, **kwargs: Any) -> None:
        # The Hub's client redraws its bars itself, and tqdm's delay does not hold that back.
        if not self.disable and self.last_print_t >= self.start_t + self.delay:
            super().refresh(*args, **kwargs)


def download(
    repo: str, revision: str | None, patterns: Sequence[str], cache: Path | None = None, has_folders: bool = False
) -> Path:
    """Returns the snapshot's folder, which is named by its commit."""
    try:
        folder = snapshot_download(
            repo,
            revision=revision,
            cache_dir=cache,
            allow_patterns=list(patterns),
            ignore_patterns=["*/*/*" if has_folders else "*/*"],
            tqdm_class=_LateBar,
        )
        return Path(folder)
    except HFValidationError as error:
        raise InputError(f"The model {repo!r} is neither a folder nor the name of a Hub repository.") from error
    except RevisionNotFoundError as error:
        raise InputError(f"The Hub repository {repo} has no branch, tag or commit {revision!r}.") from error
    except (HfHubHTTPError, IncompleteSnapshotError, LocalEntryNotFoundError) as error:
        needed = [each for each in patterns if each not in EXTRAS]
        if needed != list(patterns) and not has_folders:
            return download(repo, revision, needed, cache)
        if isinstance(error, IncompleteSnapshotError):
            raise InputError(f"The model {repo} is only partly cached. {error}") from error
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        cause = f"it answered {status}" if status else "it cannot be reached, and the model is not cached"
        name = f"{repo}@{revision}" if revision else repo
        raise InputError(
            f"The model {name} is not a folder, and the Hugging Face Hub did not supply it: {cause}."
            " Check the name and the connection; a private model needs HF_TOKEN."
        ) from error
