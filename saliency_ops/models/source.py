"""Where a model's files are: a folder, a snapshot of a Hub repository, or a copy from a bucket."""

import hashlib
import importlib.util
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from saliency_ops.basics.buckets import is_url
from saliency_ops.basics.errors import InputError
from saliency_ops.models.bucket import fetch
from saliency_ops.models.hub import EXTRAS, download
from saliency_ops.models.importing import import_from

_SETTINGS = ["*config.json", "*.index.json"]
_VOCABULARY = ["tokenizer.json", "vocab.*", "*.model"]
_TOKENIZER = [*_VOCABULARY, "merges.txt", "bpe.codes", "special_tokens_map.json", "added_tokens.json"]
IMAGE_PROCESSOR, FITTED_HEAD = "preprocessor_config.json", "model_head.pkl"
PICKLED_FUNCTION = "function.pkl"  # how `audit()` hands its workers a function that has no name to import it by
# What sentence-transformers and SetFit save beside the transformer. Each later module has a numbered folder.
_EMBEDDER = ["modules.json", "config_sentence_transformers.json", "config_setfit.json", FITTED_HEAD]
_EMBEDDER += [f"[0-9]*_*/{name}" for name in ("config.json", "model.safetensors", "pytorch_model.bin")]
_CODE = ["*.py"]
_SAFE_WEIGHTS = ["model*.safetensors", "adapter_model.safetensors"]
_PICKLED_WEIGHTS = ["pytorch_model*.bin", "adapter_model.bin"]


@dataclass(frozen=True)
class Source:
    name: str  # as the user gave it, with any @REVISION
    folder: Path
    base: "Source | None" = None  # the checkpoint that an adapter applies to
    runs_code: bool = False  # the user has allowed the Python code that comes with it
    allows_pickle: bool = False  # the user has allowed pickled weights to run code as they load
    tokenizer: "Source | None" = None  # where its tokenizer is, if neither with it nor with its base
    embeds: bool = False  # it is to be read as a model of sentence-transformers or SetFit
    function: str | None = None  # MODULE:FUNCTION or PICKLED_FUNCTION, if the model is a function

    @property
    def repo(self) -> str | None:
        """Its repository on the Hub, whose cache keeps it in models--OWNER--NAME/snapshots/COMMIT."""
        repo = self.name.partition("@")[0]
        return repo if self.folder.parts[-3:-1] == (f"models--{repo.replace('/', '--')}", "snapshots") else None

    @property
    def revision(self) -> str | None:
        """The commit on the Hub, or None for a folder and for a bucket."""
        return self.folder.name if self.repo else None

    @property
    def is_local(self) -> bool:
        """Whether it was given as a folder, which another machine cannot download."""
        return not is_url(self.name) and self.repo is None

    def here(self, needs_weights: bool = True) -> "Source":
        """The same files on this machine, whose cache may lie elsewhere, be empty, or hold only some of them."""
        if self.function:
            if not self.function_file():
                raise InputError(f"It has no module {self.function.partition(':')[0]}, in {self.folder} or installed.")
            return self
        if self.repo:
            cache = self.folder.parents[2] if self.folder.is_dir() else None
            folder = _from_hub(self.repo, self.revision, needs_weights, self.runs_code, cache)
            if self.embeds:
                download(self.repo, self.revision, _EMBEDDER, cache, has_folders=True)
        elif self.folder.is_dir():
            folder = self.folder
        else:
            folder = find_folder(str(self.folder) if self.is_local else self.name, needs_weights, self.runs_code)
        return replace(
            self,
            folder=folder,
            base=self.base and self.base.here(needs_weights),
            tokenizer=self.tokenizer and self.tokenizer.here(needs_weights=False),
        )

    def files(self, patterns: Sequence[str]) -> list[Path]:
        return _files(self.folder, patterns)

    def weight_files(self) -> list[Path]:
        return self.files(_SAFE_WEIGHTS) or self.files(_PICKLED_WEIGHTS)

    def has_tokenizer(self) -> bool:
        return bool(self.files(_VOCABULARY))

    def has_processor(self) -> bool:
        """Whether it has a tokenizer or an image processor."""
        return self.has_tokenizer() or bool(self.files([IMAGE_PROCESSOR]))

    def modules(self) -> list[dict[str, str]]:
        """Those that sentence-transformers lists, each with its type and path."""
        try:
            return [dict(each) for path in self.files(["modules.json"]) for each in json.loads(path.read_bytes())]
        except (ValueError, TypeError) as error:
            raise InputError(f"The modules.json of {self.name} is not a list of JSON objects: {error}") from error

    def function_file(self) -> Path | None:
        """The file that defines the function, if this machine has it. Its folder joins Python's search path."""
        if self.function == PICKLED_FUNCTION:
            return next(iter(self.files([PICKLED_FUNCTION])), None)
        import_from(self.folder)
        try:
            spec = importlib.util.find_spec(str(self.function).partition(":")[0])
        except (ImportError, ValueError):
            return None
        return Path(spec.origin) if spec and spec.has_location and spec.origin else None

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"The {name} of {self.name} is not a JSON object: {error}") from error

    def fingerprint(self) -> str:
        """A hash of the weights, configuration and tokenizer, wherever they lie."""
        if self.function and (own := self.function_file()):
            return hashlib.sha256(self.function.encode() + own.read_bytes()).hexdigest()
        code = _CODE if self.runs_code else []
        paths = [*self.files(_SETTINGS + _TOKENIZER + code), *self.weight_files()]
        paths += self.files(_EMBEDDER) if self.embeds else []
        if self.tokenizer:
            paths += self.tokenizer.files(["tokenizer_config.json", IMAGE_PROCESSOR, *_TOKENIZER, *code])
        digest = hashlib.sha256(self.base.fingerprint().encode() if self.base else b"")
        for path in paths:
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def find_folder(name: str, needs_weights: bool, runs_code: bool) -> Path:
    """The local folder that holds the named files, after downloading them from a bucket or the Hub if need be."""
    path = Path(name).expanduser()
    if is_url(name):
        return fetch(
            name, _small_files(runs_code) + _EMBEDDER, [_SAFE_WEIGHTS, _PICKLED_WEIGHTS] if needs_weights else []
        )
    if path.is_dir():
        return path.resolve()
    if path.exists():
        raise InputError(f"The model {name} is a file. Give the folder that holds it and its config.json.")
    repo, at, revision = name.partition("@")
    if is_path(repo):
        hint = " Only a name on the Hub takes @REVISION." if at else ""
        raise InputError(f"The model folder {name} does not exist.{hint}")
    if at and not revision:
        raise InputError(f"Write a branch, a tag or a commit after the @ of {name}.")
    return _from_hub(repo, revision or None, needs_weights, runs_code)


def _from_hub(repo: str, revision: str | None, needs_weights: bool, runs_code: bool, cache: Path | None = None) -> Path:
    if not needs_weights:
        return download(repo, revision, _small_files(runs_code), cache)
    folder = download(repo, revision, _small_files(runs_code) + _SAFE_WEIGHTS, cache)
    if not _files(folder, _SAFE_WEIGHTS):  # many repositories hold both forms, and one is enough
        download(repo, folder.name, _PICKLED_WEIGHTS, cache)
    return folder


def _small_files(runs_code: bool) -> list[str]:
    return [*EXTRAS, *_SETTINGS, *_TOKENIZER, *(_CODE if runs_code else [])]


def is_path(name: str) -> bool:
    """Whether the name can only be a path, and never a repository on the Hub."""
    return name.startswith((".", "/", "~")) or name.count("/") > 1


def _files(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern)})
