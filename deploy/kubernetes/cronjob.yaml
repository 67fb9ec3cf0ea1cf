apiVersion: batch/v1
kind: CronJob
metadata:
  name: tickrun-tick
spec:
  schedule: "* * * * *"
  # A doubled tick does no harm, and the next one makes up for a missed one.
  concurrencyPolicy: Allow
  startingDeadlineSeconds: 50
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 55
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: tick
              image: tickrun
              # Pods take seconds to start, so each window reaches past the next tick.
              command: [taskctl, tick, --no-wait, --window=90s]
              env:
                - {name: TICKRUN_URL, value: "http://tickrun:8080"}
                - name: TICKRUN_TOKEN
                  valueFrom:
                    secretKeyRef: {name: tickrun, key: TICKRUN_TICK_TOKEN}
              resources:
                requests: {cpu: 10m, memory: 32Mi}
                limits: {memory: 64Mi}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                readOnlyRootFilesystem: true
