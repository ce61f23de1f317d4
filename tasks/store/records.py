from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from saliency_ops.errors import RunError

M = TypeVar("M", bound=BaseModel)


def damaged(path: Path) -> RunError:
    return RunError(f"{path} is damaged. Delete it, and run its audit again.")


def read_record(path: Path, kind: type[M]) -> M:
    """One of the store's JSON files."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise damaged(path) from error
