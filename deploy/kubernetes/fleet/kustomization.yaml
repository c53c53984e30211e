# Needs PostgreSQL, a bucket and four secrets: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: benchfleet
resources: [namespace.yaml, coordinator.yaml, agent.yaml]
components: [../images]
