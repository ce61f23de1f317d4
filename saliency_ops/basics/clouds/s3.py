"""S3, or a server that speaks its protocol. A create-if-absent is `If-None-Match: *`."""

import os
import random
import time
from collections.abc import Iterator
from typing import Any, ClassVar

from s3fs import S3FileSystem

from saliency_ops.basics.clouds.client import Client, NoConditionalWrites, Status

_ATTEMPTS = 12  # with botocore's pauses, these outlast an outage of about a minute
_CONFLICT_PAUSES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20)  # the longest waits, in seconds, for a racing write to end
_REFUSALS = {"PreconditionFailed": FileExistsError, "NotImplemented": NoConditionalWrites}


class Buckets(Client):
    settings = "the AWS credentials, and AWS_ENDPOINT_URL"
    packages = ("botocore", "aiobotocore", "s3fs")
    read_options: ClassVar = {"max_concurrency": 1}  # or it first asks for the size

    @property
    def files(self) -> Any:
        return _files(int(os.environ.get("AWS_MAX_ATTEMPTS", _ATTEMPTS)))

    def head(self, bucket: str, key: str) -> Status:
        head = self.files.call_s3("head_object", Bucket=bucket, Key=key)
        return Status(head["ContentLength"], head["LastModified"].timestamp(), head["ETag"])

    def objects(self, bucket: str, prefix: str, page_size: int) -> Iterator[tuple[str, Status]]:
        query = {"Bucket": bucket, "Prefix": prefix, "MaxKeys": page_size}
        while True:
            page = self.files.call_s3("list_objects_v2", **query)
            for each in page.get("Contents", ()):
                yield each["Key"], Status(each["Size"], each["LastModified"].timestamp(), each["ETag"])
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def check(self, bucket: str) -> None:
        """With few attempts, so that a wrong endpoint is reported in seconds."""
        _files(attempts=3).call_s3("head_bucket", Bucket=bucket)

    def write(self, name: str, data: bytes, replace: bool) -> None:
        """A conflict means that another write to the key was under way, and that nobody has won yet."""
        for pause in [*_CONFLICT_PAUSES, None]:
            try:
                return super().write(name, data, replace)
            except OSError as error:
                code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
                if not replace and code in _REFUSALS:
                    raise _REFUSALS[code](*error.args) from error
                if pause is None or code != "ConditionalRequestConflict":
                    raise
            time.sleep(random.uniform(0, pause))


def _files(attempts: int) -> Any:
    retries = {"mode": "standard", "total_max_attempts": attempts}
    return S3FileSystem(use_listings_cache=False, config_kwargs={"retries": retries})
