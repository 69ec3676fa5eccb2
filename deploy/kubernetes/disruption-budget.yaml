apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gapless
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gapless}
