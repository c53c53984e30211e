# KEDA starts the Job of ../job for each queued job that it could take.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: benchfleet
resources: [../job, scaled-job.yaml]
replacements:
  - source: {kind: Job, fieldPath: spec}
    targets:
      - select: {kind: ScaledJob}
        fieldPaths: [spec.jobTargetRef]
patches:
  # The Job is only a template here, and is not applied.
  - patch: |
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: agent-once
        annotations: {config.kubernetes.io/local-config: "true"}
