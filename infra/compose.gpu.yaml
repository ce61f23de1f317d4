# Gives the Ray worker this machine's NVIDIA GPUs. Name it after compose.yaml, with a second --file.
services:
  ray-worker:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
