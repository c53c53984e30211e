apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: agent-once
spec:
  jobTargetRef: {}
  pollingInterval: 30
  maxReplicaCount: 8
  # The metric leaves out running jobs, so KEDA must not subtract them again.
  scalingStrategy: {strategy: accurate}
  # A change to this file leaves running jobs alone.
  rollout: {strategy: gradual}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        threshold: "1"
        # Match only jobs that these pods can run. Otherwise KEDA keeps starting pods that get no job.
        # Each coordinator reports the whole fleet, hence the max.
        query: >-
          sum(max by (repository, labels, gpus, gpu_model, gpu_memory_bytes, container, trusted) (
          benchfleet_queued_jobs{gpus="1", gpu_model="", gpu_memory_bytes="0", labels="",
          container="false", trusted="true"})) or vector(0)
