"""What every group of settings is built from."""

from datetime import date
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
)


def option(default: Any, placeholder: str | None, description: str) -> Any:
    return Field(default, title=placeholder, description=description)


Several = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [str(value)] if isinstance(value, str | float) else value)
]
Date = Annotated[str, BeforeValidator(lambda value: value.isoformat() if isinstance(value, date) else value)]
Size = Annotated[ByteSize, Field(gt=0)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Seeded(Settings):
    seed: int = option(0, "N", "for everything that is drawn at random")
