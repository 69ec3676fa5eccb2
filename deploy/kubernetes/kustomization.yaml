# See docs/deployment.md, which also makes the secrets. An API server has accepted these manifests; no cluster has run them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [migrate.yaml, deployment.yaml, service.yaml, disruption-budget.yaml]
images:
  # Build the image from the Dockerfile, and name your own copy here.
  - {name: gapless, newName: registry.example.com/gapless, newTag: "1"}
configMapGenerator:
  # Its name has a hash of the file, so a change replaces the pods one by one.
  - {name: gapless, files: [gapless.yaml]}
