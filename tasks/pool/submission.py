"""Run a command on a cluster's head through the Ray Jobs API, and follow it from here."""

import shlex
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from saliency_ops.basics.buckets import is_url
from saliency_ops.basics.errors import Alert, InputError, RunError, first_line
from saliency_ops.tasks.runtime import NO_TELEMETRY, notice
from saliency_ops.tasks.runtime.processes import environment, uninterrupted
from saliency_ops.tasks.settings import AuditSettings, NoData, Working
from saliency_ops.tasks.settings.checking import CheckSettings

# A job has one log. The entry point marks the lines of its standard output with this, and of its last error with that.
RESULT, ERROR = "saliency-result: ", "saliency: "
_ENTRY_POINT = "saliency_ops.flows.job"
_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_OF_PATIENCE = 120  # with a Jobs API that has stopped answering
_SECONDS_TO_ANSWER = 90  # a submission may wait a minute for the head's agent
_GOES_ON = "Finished work is kept, and the same command goes on from it."
_ERRORS: dict[int | None, type[Exception]] = {2: InputError, 3: Alert}


def is_remote(settings: Working) -> bool:
    return (settings.address or "").startswith(("http://", "https://"))


def check_portable(settings: AuditSettings, where: str) -> None:
    paths = [("store", settings.store), *(("corpus", each) for each in settings.corpus)]
    paths += [("file of labels", each) for each in getattr(settings, "late_labels", ())]
    models = {"model": settings.model, "tokenizer": settings.tokenizer, "decoder": settings.decoder}
    if isinstance(settings, CheckSettings):
        paths += [(f"{name} file", path) for name, path in settings.files().items()]
        models["current model"] = settings.against
    for noun, path in paths + [(noun, name) for noun, name in models.items() if name and Path(name).is_dir()]:
        if not (is_url(path) or path.startswith("/")):
            raise InputError(f"The {noun} {path} is read {where}. Give a bucket's URL, or its absolute path there.")


def submit(command: str, settings: AuditSettings, out: TextIO) -> None:
    """No credential is sent along: the cluster uses its own."""
    check_portable(settings, "on the cluster")
    options = settings.model_copy(update={"address": "auto"}).model_dump(mode="json", exclude_defaults=True)
    entry_point = shlex.join(["python", "-P", "-m", _ENTRY_POINT, command, *_flags(options)])
    client = _client(str(settings.address))
    try:
        job = client.submit_job(entrypoint=entry_point, runtime_env={"env_vars": NO_TELEMETRY})
    except (OSError, RuntimeError) as error:
        raise RunError(f"The Jobs API at {settings.address} did not take the job: {first_line(error)}") from error
    notice(f"Submitted the Ray job {job}.")
    try:
        info, last_error = _follow(client, job, out)
    except BaseException as error:
        if not isinstance(error, RunError):
            with uninterrupted(), suppress(OSError, RuntimeError):
                client.stop_job(job)
        raise
    if info.status != "SUCCEEDED":
        cause = first_line(RunError(info.message)).partition(", last available logs")[0].rstrip(".")
        ending = f"The Ray job {job} {info.status.lower()}: {cause}. {_GOES_ON}"
        kind = NoData if NoData.is_told_by(last_error or "") else _ERRORS.get(info.driver_exit_code, RunError)
        raise kind(last_error or ending)


def _flags(options: dict[str, Any]) -> list[str]:
    corpus, flags = options.pop("corpus", []), []
    for name, value in options.items():
        flag = f"--{name.rstrip('_').replace('_', '-')}"
        flags += [
            flag if each is True else f"{flag}={each}" for each in (value if isinstance(value, list) else [value])
        ]
    return [*corpus, *flags]


def _client(address: str) -> Any:
    try:
        from ray.job_submission import JobSubmissionClient

        class Client(JobSubmissionClient):
            def _do_request(self, *arguments: Any, **options: Any) -> Any:
                """Ray sets no limit, and would wait for ever on a head that is lost in the middle of a request."""
                options.setdefault("timeout", _SECONDS_TO_ANSWER)
                return super()._do_request(*arguments, **options)

        # Ray lets these overrule the address that it is given.
        with environment({"RAY_ADDRESS": address, "RAY_API_SERVER_ADDRESS": address}):
            return Client(address)
    except Exception as error:
        if isinstance(error, ImportError) or "ray[default]" in str(error):
            raise InputError("The Jobs API needs more of Ray: pip install 'saliency-ops[cluster]'") from None
        raise RunError(
            f"The Jobs API at {address} cannot be used: {first_line(error).rstrip('.')}. Check the address, and the"
            " token in RAY_AUTH_TOKEN."
        ) from error


def _follow(client: Any, job: str, out: TextIO) -> tuple[Any, str | None]:
    shown, last_error, answered_at = 0, None, time.monotonic()
    while True:
        try:
            info, lines = client.get_job_info(job), client.get_job_logs(job).split("\n")[:-1]
        except (OSError, RuntimeError) as error:
            if "status code 404" in str(error):
                raise RunError(f"The Ray job {job} is gone, as after a restart of the head. {_GOES_ON}") from error
            if time.monotonic() - answered_at > _SECONDS_OF_PATIENCE:
                raise RunError(
                    f"The Jobs API has stopped answering. The Ray job {job} may still be running. {_GOES_ON}"
                ) from error
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            continue
        for line in lines[shown:]:
            if line.startswith(RESULT):
                print(line.removeprefix(RESULT), file=out)
            elif line.startswith(ERROR):
                last_error = line.removeprefix(ERROR)
            elif not line.startswith("Running entrypoint for job") and "Runtime env is setting up" not in line:
                notice(line)
        shown, answered_at = max(shown, len(lines)), time.monotonic()
        if info.status.is_terminal():
            return info, last_error
        time.sleep(_SECONDS_BETWEEN_LOOKS)
