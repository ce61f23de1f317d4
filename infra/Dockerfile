# One image for the command, the scheduler, the Prefect server and every Ray node. From the repository's root:
#   docker build --file infra/Dockerfile --tag saliency-ops .
FROM python:3.11-slim-bookworm

# KubeRay's probes call wget. Its version follows the base image's Debian release.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

# Empty: torch's default build, which brings its CUDA libraries and also runs without a GPU.
# The address of one of PyTorch's own wheel indexes: the CPU build, or one for another CUDA version.
ARG TORCH_INDEX=""

# No virtual environment: KubeRay may start Ray from a login shell, which resets PATH.
# Only torch itself comes from that index, which need not have the pinned versions of its dependencies.
COPY infra/constraints.txt /opt/constraints.txt
RUN if [ -n "$TORCH_INDEX" ]; then \
        pip install --no-cache-dir --constraint /opt/constraints.txt --no-deps --index-url "$TORCH_INDEX" torch; \
    fi \
    && pip install --no-cache-dir --constraint /opt/constraints.txt torch
RUN --mount=type=bind,target=/src,rw \
    pip install --no-cache-dir --constraint /opt/constraints.txt "/src[s3,gcs,azure,cluster]"

# Ray's head asks the cloud metadata addresses where it is, unless its home folder has ray_bootstrap_config.yaml.
# A new volume takes the owner of the folder that it covers, so those folders are made here.
RUN useradd --uid 1000 --user-group --create-home saliency \
    && install --directory --owner saliency --group saliency /store /home/saliency/.cache \
    && echo "{}" >/home/saliency/ray_bootstrap_config.yaml

# `ray start` sends one report even with its statistics off, unless the report's address is not a URL.
ENV RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=off \
    RAY_ENABLE_UV_RUN_RUNTIME_ENV=0 \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS=false \
    HF_HUB_DISABLE_TELEMETRY=1 \
    HF_UPDATE_DOWNLOAD_COUNTS=0

# On a GPU, torch would build some kernels with Triton, which needs a C compiler. GKE mounts its driver in
# /usr/local/nvidia. Prefect copies its UI when it starts, by default into its own package, which only root may write.
ENV TORCH_DISABLE_NATIVE_JIT=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/tmp/prefect-ui \
    PYTHONUNBUFFERED=1 \
    HOME=/home/saliency

# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /home/saliency
# What healthy means depends on the command, so compose.yaml and KubeRay bring their own checks.
HEALTHCHECK NONE
CMD ["saliency", "--help"]
