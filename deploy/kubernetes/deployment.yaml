apiVersion: apps/v1
kind: Deployment
metadata:
  name: gapless
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: gapless}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gapless}
    spec:
      automountServiceAccountToken: false
      # The service would otherwise add variables whose names start with GAPLESS_.
      enableServiceLinks: false
      # Longer than the targets' timeout, so that calls under way are recorded.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: gapless}
      containers:
        - name: gapless
          image: gapless
          args: [serve]
          env:
            - {name: GAPLESS_CONFIG, value: /etc/gapless/gapless.yaml}
          envFrom:
            - secretRef: {name: gapless}
          ports:
            - {name: http, containerPort: 8420}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /readyz: a node keeps the results of its calls in memory while the database is away.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The service stops sending requests before the node stops taking them.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gapless, readOnly: true}
            # Without subPath, so that a rotated keyring reaches running pods.
            - {name: keyring, mountPath: /etc/gapless-keyring, readOnly: true}
            - {name: temporary, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: gapless}
        - name: keyring
          secret: {secretName: gapless-keyring, defaultMode: 288} # 0440
        - name: temporary
          emptyDir: {}
