"""Where a model's files are: a folder, a snapshot of a Hub repository, or a copy from S3."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, IncompleteSnapshotError, LocalEntryNotFoundError
from tqdm import tqdm

from saliency_ops.errors import InputError
from saliency_ops.models.bucket import fetch
from saliency_ops.s3 import is_url

_CARD = "README.md"
_SETTINGS = ["*config.json", "*.index.json"]
_TOKENIZER = ["tokenizer.json", "vocab.*", "merges.txt", "*.model", "special_tokens_map.json", "added_tokens.json"]
_CODE = ["*.py"]
_SAFE_WEIGHTS = ["model*.safetensors", "adapter_model.safetensors"]
_PICKLED_WEIGHTS = ["pytorch_model*.bin", "adapter_model.bin"]


@dataclass(frozen=True)
class Source:
    name: str  # as the user gave it
    folder: Path
    base: "Source | None" = None  # the checkpoint that an adapter applies to
    runs_code: bool = False  # the user has allowed the Python code that comes with it
    allows_pickle: bool = False

    @property
    def is_local(self) -> bool:
        """Named by its folder, so that another machine cannot download it."""
        return not is_url(self.name) and self.folder.parent.name != "snapshots"

    def here(self) -> "Source":
        """The same model on this machine, whose cache may lie elsewhere or be empty."""
        if self.folder.is_dir() and (self.base is None or self.base.folder.is_dir()):
            return self
        return locate(str(self.folder) if self.is_local else self.name, self.allows_pickle, runs_code=self.runs_code)

    def files(self, patterns: list[str]) -> list[Path]:
        return sorted({file for pattern in patterns for file in self.folder.glob(pattern)})

    def weight_files(self) -> list[Path]:
        return self.files(_SAFE_WEIGHTS) or self.files(_PICKLED_WEIGHTS)

    def has_tokenizer(self) -> bool:
        return bool(self.files(["tokenizer.json", "vocab.*", "*.model"]))

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"The {name} of {self.name} is not a JSON object: {error}") from error

    def fingerprint(self) -> str:
        """A hash of the weights, configuration and tokenizer, wherever they lie."""
        digest = hashlib.sha256(self.base.fingerprint().encode() if self.base else b"")
        for path in [*self.files(_SETTINGS + _TOKENIZER + _CODE * self.runs_code), *self.weight_files()]:
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def locate(name: str, allow_pickle: bool = False, needs_weights: bool = True, runs_code: bool = False) -> Source:
    """The files of a model, and of its base if it is an adapter. Downloads what is missing."""
    path = Path(name).expanduser()
    patterns = [_CARD, *_SETTINGS, *_TOKENIZER, *_SAFE_WEIGHTS * needs_weights, *_CODE * runs_code]
    if is_url(name):
        source = Source(name, fetch(name, patterns + _PICKLED_WEIGHTS * allow_pickle), runs_code=runs_code)
    elif path.is_dir():
        source = Source(name, path.resolve(), runs_code=runs_code)
    elif path.exists():
        raise InputError(f"The model {name} is a file. Give the folder that holds it and its config.json.")
    elif name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise InputError(f"The model folder {name} does not exist.")
    else:
        source = Source(name, _download(name, patterns), runs_code=runs_code)
        if allow_pickle and not source.files(_SAFE_WEIGHTS):
            _download(name, _PICKLED_WEIGHTS, revision=source.folder.name)
    source = replace(source, allows_pickle=allow_pickle)
    if not source.files(["config.json", "adapter_config.json"]):
        raise InputError(f"{name} is not a transformers model: it has no config.json or adapter_config.json.")
    if needs_weights and not (source.weight_files() if allow_pickle else source.files(_SAFE_WEIGHTS)):
        hint = (
            "" if allow_pickle else " in safetensors form. If it has pickled ones that you trust, pass --allow-pickle"
        )
        raise InputError(f"{name} has no weights{hint}.")
    if not source.files(["adapter_config.json"]):
        return source
    base = source.read_json("adapter_config.json").get("base_model_name_or_path")
    if not base or Path(base).resolve() == source.folder:
        raise InputError(f"The adapter {name} names no base model: set base_model_name_or_path in adapter_config.json.")
    try:
        return replace(source, base=locate(base, allow_pickle, needs_weights, runs_code))
    except InputError as error:
        raise InputError(f"The base of the adapter {name} cannot be used. {error}") from error


class _LateBar(tqdm):  # type: ignore[misc]
    """Shows only on a terminal, and only for a real download: a look at the cache is over too soon."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.pop("name", None)
        super().__init__(*args, **kwargs | {"delay": 3, "leave": False, "disable": None})

    def refresh(self, *args: Any, **kwargs: Any) -> None:
        # The Hub's client redraws its bars itself, and tqdm's delay does not hold that back.
        if not self.disable and self.last_print_t >= self.start_t + self.delay:
            super().refresh(*args, **kwargs)


def _download(name: str, patterns: list[str], revision: str | None = None) -> Path:
    try:
        folder = snapshot_download(
            name, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"], tqdm_class=_LateBar
        )
        return Path(folder)
    except HFValidationError as error:
        raise InputError(f"The model {name!r} is neither a folder nor the name of a Hub repository.") from error
    except IncompleteSnapshotError as error:
        if _CARD in patterns:  # a model runs without its card, and caches are often filled without it
            return _download(name, [each for each in patterns if each != _CARD], revision)
        raise InputError(f"The model {name} is only partly cached. {error}") from error
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        cause = f"it answered {status}" if status else "it cannot be reached, and the model is not cached"
        raise InputError(
            f"The model {name} is not a folder, and the Hugging Face Hub did not supply it: {cause}."
            " Check the name and the connection; a private model needs HF_TOKEN."
        ) from error
