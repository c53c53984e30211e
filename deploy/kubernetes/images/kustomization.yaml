# Where you pushed the images of deploy/docker. The agent's image holds the agent alone.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - {name: benchfleet-coordinator, newName: registry.example/benchfleet-coordinator, newTag: "1"}
  - {name: benchfleet-agent, newName: registry.example/benchfleet-agent, newTag: "1"}
