# Only this job has the URL of the database's owner. Until it has ended, new pods exit and are started again.
apiVersion: batch/v1
kind: Job
metadata:
  name: gapless-migrate
spec:
  # A job cannot be changed, so it must be gone before the next release is applied.
  ttlSecondsAfterFinished: 300
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: migrate
          image: gapless
          args: [migrate, --grant, gapless]
          envFrom:
            - secretRef: {name: gapless-owner}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
