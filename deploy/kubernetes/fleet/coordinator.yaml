apiVersion: apps/v1
kind: Deployment
metadata:
  name: coordinator
spec:
  replicas: 3
  # A new version migrates the database, so every older coordinator must have stopped.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: benchfleet-coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: benchfleet-coordinator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: benchfleet-coordinator}
      containers:
        - name: coordinator
          image: benchfleet-coordinator
          args:
            - --tls-cert=/etc/benchfleet/tls/tls.crt
            - --tls-key=/etc/benchfleet/tls/tls.key
            - --secrets-key=/etc/benchfleet/keys/secrets.key
            - --admin-token=/etc/benchfleet/keys/admin.token
            - --log-format=json
          envFrom:
            - secretRef: {name: coordinator-settings}
          # Listed by name, so that a pod without them fails instead of using its own SQLite.
          env:
            - name: BENCHFLEET_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: coordinator-settings, key: BENCHFLEET_DATABASE_URL}
            - name: BENCHFLEET_BLOB_URL
              valueFrom:
                secretKeyRef: {name: coordinator-settings, key: BENCHFLEET_BLOB_URL}
          ports:
            - {name: grpc, containerPort: 7420}
            - {name: https, containerPort: 7421}
          # Ten minutes, for a migration.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Wait until the Service stops sending requests here: GitHub does not resend a webhook.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: mirrors, mountPath: /var/lib/benchfleet}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/benchfleet/tls, readOnly: true}
            - {name: keys, mountPath: /etc/benchfleet/keys, readOnly: true}
      volumes:
        - {name: mirrors, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: coordinator-tls, defaultMode: 0440}
        - name: keys
          secret: {secretName: coordinator-keys, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: coordinator
spec:
  selector: {app.kubernetes.io/name: benchfleet-coordinator}
  ports:
    - {name: grpc, port: 7420, targetPort: grpc}
    - {name: https, port: 7421, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coordinator
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: benchfleet-coordinator}
