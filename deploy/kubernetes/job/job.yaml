apiVersion: batch/v1
kind: Job
metadata:
  name: agent-once
spec:
  # The coordinator gives a lost job to another agent; a second pod would add nothing.
  backoffLimit: 0
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app.kubernetes.io/name: benchfleet-agent-once}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 10800
      # Agents on one node take turns, so a second there would hold a GPU and wait.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchExpressions:
                  - key: app.kubernetes.io/name
                    operator: In
                    values: [benchfleet-agent, benchfleet-agent-once]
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
            - --once
            - --wait-for-job=2m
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
