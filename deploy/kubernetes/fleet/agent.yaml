apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpu-agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: benchfleet-agent}
  updateStrategy:
    # Each pod finishes its job first, so updating one at a time would take hours.
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: benchfleet-agent}
    spec:
      nodeSelector: {benchfleet: gpu}
      # Stopping lets the job finish. Allow for your longest.
      terminationGracePeriodSeconds: 10800
      automountServiceAccountToken: false
      enableServiceLinks: false
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
        - {key: benchfleet, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: benchfleet-agent
          args:
            - --coordinator=coordinator.benchfleet.svc:7420
            - --tls-ca=/etc/benchfleet/ca.crt
            - --log-format=json
          env:
            - name: BENCHFLEET_JOIN_TOKEN
              valueFrom:
                secretKeyRef: {name: agent-join, key: token}
          resources:
            # No limit on CPU: throttling would distort the measurements.
            requests: {cpu: "4", memory: 16Gi}
            limits: {nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/benchfleet}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
            - {name: authority, mountPath: /etc/benchfleet, readOnly: true}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
        - name: authority
          secret:
            secretName: coordinator-tls
            items: [{key: ca.crt, path: ca.crt}]
