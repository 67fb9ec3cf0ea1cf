# Harmless tasks that need no network and show runs within seconds:
#
#   go run ./cmd/trigger --self-tick --tasks examples/tasks.yaml
#   go run ./cmd/taskctl list
#
# operations.yaml shows HTTP tasks, retries, placement, secrets and channels.

tasks:
  - name: hello
    description: Prints what every command is told about its run.
    schedule: "@every 5s"
    command: echo "$TICKRUN_TASK run $TICKRUN_RUN, for the slot $TICKRUN_SLOT"

  - name: disk-space
    description: Six cron fields put the seconds first.
    schedule: "*/15 * * * * *"
    command: df -h .
    dir: /
    timeout: 10s

  - name: after-disk-space
    description: Has no schedule, and starts each time disk-space succeeds.
    after: [disk-space]
    command: uname -sm

  - name: slow-count
    description: Outlasts its next slot, which is skipped and counted.
    schedule: "@every 10s"
    command: |
      for step in 1 2 3 4 5 6; do
        echo "step $step of 6"
        sleep 2
      done
    timeout: 30s

  - name: good morning
    description: Keeps to local time when the clocks change.
    schedule: "30 8 * * MON-FRI"
    timezone: Europe/Berlin
    command: echo "$GREETING"
    env:
      GREETING: Guten Morgen

  - name: try-a-failure
    description: Runs only when asked, with taskctl run try-a-failure.
    command: |
      echo "this is what a failure looks like" >&2
      exit 3
