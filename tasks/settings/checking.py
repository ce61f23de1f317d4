"""The settings of `saliency check`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.settings.base import Several, option
from saliency_ops.tasks.settings.commands import AuditSettings, LateSettings
from saliency_ops.tasks.settings.operating import Alerting


class CheckSettings(LateSettings):
    against: str = option(..., "NAME_OR_DIR", "the current model, which --model is to replace")
    class_map: Several = option(
        (), "NEW=OLD", "the current model's class for one of the candidate's; with no OLD, the class is a new one"
    )
    tolerance: Annotated[float, Field(gt=0, lt=1)] = option(0.02, "SHARE", "the loss of accuracy that may be shipped")
    strict: bool = option(False, None, "exit with status 3 also where there are too few rows to tell")
    junit: str | None = option(None, "FILE", "write the verdict as JUnit XML, for CI")
    markdown: str | None = option(None, "FILE", "write it as Markdown, for a pull request")
    html: str | None = option(None, "FILE", "where the report goes (default: saliency-check-RUN.html)")

    def of_audit(self, **changes: Any) -> AuditSettings:
        """Those of one model's audit, which tells no one of anything."""
        own = self.model_dump(include=AuditSettings.model_fields.keys() - Alerting.model_fields.keys())
        return AuditSettings.model_validate(own | changes)

    def of_current(self) -> AuditSettings:
        return self.of_audit(model=self.against)

    def files(self) -> dict[str, str]:
        """Those that it is asked to write, by their option."""
        return {name: path for name in ("junit", "markdown", "html") if (path := getattr(self, name))}

    def check_files(self) -> None:
        """Before two audits are spent on a verdict that has nowhere to go."""
        self.late_labelling()
        for name, location in self.files().items():
            path = Path(location).expanduser().absolute()
            folder = next(each for each in path.parents if each.exists())
            if path.is_dir() or location.endswith("/") or not folder.is_dir():
                raise InputError(f"--{name} must name a file that can be written, not {location!r}.")
        if len(set(self.files().values())) < len(self.files()):
            raise InputError("--junit, --markdown and --html each need a file of their own.")
