# A backfill from S3 to S3 on one to eight GPUs, for KubeRay 1.6 or later. Set the image and the entrypoint, and create
# the Secret saliency-s3 as docs/guides/deployment.md shows.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: saliency-backfill
spec:
  # --workers is maxReplicas / --gpus-per-worker.
  entrypoint: >-
    saliency backfill 's3://example-bucket/reviews/{date}/*.parquet' --from 2026-01-01 --to 2026-03-31
    --model s3://example-bucket/models/reviews --store s3://example-bucket/saliency --name reviews
    --explainer gates --address auto --workers 16 --gpus-per-worker 0.5
  # Without these two, a finished or hung job would keep its GPUs.
  shutdownAfterJobFinishes: true
  activeDeadlineSeconds: 43200
  # A retry gets a new cluster, and goes on from the shards in the store.
  backoffLimit: 2

  submitterPodTemplate:
    spec:
      restartPolicy: Never
      securityContext: &pod-security
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: submitter
          image: &image registry.example.com/saliency-ops:0.1.0
          securityContext: &container-security
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "1", memory: 1Gi}

  rayClusterSpec:
    rayVersion: "2.61.0"
    # KubeRay makes a random token, and gives it to every Ray container and to the submitter.
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300
      securityContext: *container-security

    # The driver runs here, and loads the model once to check it. Keep this pod off pre-emptible nodes.
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
        object-store-memory: &object-store "268435456" # only counts pass through it
      template:
        spec:
          restartPolicy: Never
          securityContext: *pod-security
          containers:
            - name: ray-head
              image: *image
              securityContext: *container-security
              envFrom: &credentials
                - secretRef: {name: saliency-s3}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}

    workerGroupSpecs:
      - groupName: gpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        rayStartParams:
          object-store-memory: *object-store
        template:
          spec:
            restartPolicy: Never
            securityContext: *pod-security
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: *image
                securityContext: *container-security
                envFrom: *credentials
                resources:
                  requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
