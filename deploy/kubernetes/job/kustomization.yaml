# An agent that takes one job and leaves.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: benchfleet
resources: [job.yaml]
components: [../images]
