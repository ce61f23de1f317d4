"""Pickled weights that hold more than tensors. transformers and PEFT read pickles only in torch's weights-only mode."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from tempfile import TemporaryDirectory

import torch

from saliency_ops.models.source import Source


@contextmanager
def loadable(source: Source) -> Iterator[Path]:
    """The source's folder or, under --allow-pickle, a stand-in whose pickles hold nothing but the tensors."""
    unsafe = [path for path in source.weight_files() if source.allows_pickle and _is_unsafe(path)]
    if not unsafe:
        yield source.folder
        return
    with TemporaryDirectory() as scratch:
        for path in source.folder.iterdir():
            if path in unsafe:
                saved = torch.load(path, "cpu", weights_only=False)
                torch.save(
                    {key: each for key, each in saved.items() if torch.is_tensor(each)}, Path(scratch, path.name)
                )
            else:
                Path(scratch, path.name).symlink_to(path)
        yield Path(scratch)


def _is_unsafe(path: Path) -> bool:
    if path.suffix == ".safetensors":
        return False
    try:
        torch.load(path, "meta", weights_only=True)
    except UnpicklingError:
        return True
    return False
