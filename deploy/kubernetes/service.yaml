apiVersion: v1
kind: Service
metadata:
  name: gapless
spec:
  selector: {app.kubernetes.io/name: gapless}
  ports:
    - {name: http, port: 8420, targetPort: http}
