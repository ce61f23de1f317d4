"""The clouds whose buckets are served. Each has a module here, which is imported when a URL first names it."""

from dataclasses import dataclass
from importlib import import_module

from saliency_ops.basics.clouds.client import Client
from saliency_ops.basics.errors import InputError


@dataclass(frozen=True)
class Cloud:
    name: str
    extra: str  # also the name of its module
    schemes: tuple[str, ...]  # we write the first
    form: str

    def client(self, account: str | None) -> Client:
        try:
            module = import_module(f"{__name__}.{self.extra}")
        except ImportError:
            raise InputError(f"{self.name} needs one more package: pip install 'saliency-ops[{self.extra}]'") from None
        client: Client = module.Buckets(account)
        return client


_ALL = (
    Cloud("S3", "s3", ("s3", "s3a"), "s3://BUCKET/PATH. A server other than Amazon's goes in AWS_ENDPOINT_URL"),
    Cloud("Google Cloud Storage", "gcs", ("gs", "gcs"), "gs://BUCKET/PATH"),
    Cloud(
        "Azure Blob Storage",
        "azure",
        ("abfs", "abfss", "az", "wasb", "wasbs"),
        "abfs://CONTAINER/PATH or abfs://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH",
    ),
)
CLOUDS = {scheme: cloud for cloud in _ALL for scheme in cloud.schemes}
