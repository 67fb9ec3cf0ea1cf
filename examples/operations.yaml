# A small shop's tasks, to read and copy from. The hosts and programs are made
# up. See what it would change with:
#
#   taskctl apply -f examples/operations.yaml --dry-run
#
# The node that runs a task reads ${secret:NAME} from TICKRUN_SECRET_NAME or
# from the file NAME in --secrets-dir.

# Top-level names that start with x- are ignored, so they can hold anchors.
x-report: &report
  after: [extract-orders]
  dir: /srv/shop
  group: reports
  timeout: 15m
  tags: [reports]

tasks:
  - name: nightly backup
    schedule: "30 2 * * *"
    timezone: Europe/Berlin
    command: pg_dump -Fc -f shop.dump shop
    dir: /var/backups
    env:
      PGHOST: db.example.com
      PGPASSWORD: ${secret:BACKUP_PASSWORD}
    timeout: 20m
    max_lateness: 3h # better none than one during opening hours
    runs_on: {role: backup} # nodes started with --labels role=backup
    notify: [ops-chat, ops-mail]
    notify_on: [failure, repeat_failure, recovery, overdue]

  - name: sync-orders
    schedule: "*/5 * * * *"
    jitter: 30s
    http:
      method: POST
      url: https://shop.example.com/internal/sync
      headers:
        Authorization: Bearer ${secret:SHOP_TOKEN}
        Content-Type: application/json
      body: '{"full": false}'
    timeout: 45s
    retries: 3 # after 10s, 20s and 40s
    retry_on: [failed, timed_out] # safe here: the shop honours Idempotency-Key

  - name: extract-orders
    description: Every hour is needed, so hours missed in an outage run in order.
    schedule: "@hourly"
    command: ./extract --hour "$TICKRUN_SLOT"
    dir: /srv/shop
    timeout: 30m
    retries: 2
    retry_delay: 1m
    missed: all
    overlap: queue

  - name: sales-report
    <<: *report
    command: ./report sales

  - name: stock-report
    <<: *report
    command: ./report stock

  - name: refunds-report
    <<: *report
    command: ./report refunds

  - name: clean-up-extract
    after_failure: [extract-orders]
    command: ./extract --discard-partial
    dir: /srv/shop
    timeout: 1m

  - name: warm-sale-pages
    schedule: "@every 2m"
    starts_at: 2030-11-25T00:00:00+01:00
    ends_at: 2030-12-03T00:00:00+01:00
    http:
      url: https://shop.example.com/sale
    timeout: 30s
    missed: skip
    notify_on: [never]

groups:
  - name: reports
    limit: 2 # at once, across all nodes

channels:
  - name: ops-chat
    type: slack
    url: ${secret:SLACK_WEBHOOK_URL}

  - name: ops-mail
    type: smtp
    url: smtp://mail.example.com:587
    from: Tickrun <tickrun@example.com>
    to: [ops@example.com]
    username: tickrun
    password: ${secret:SMTP_PASSWORD}

  - name: pager
    type: webhook
    url: https://alerts.example.com/tickrun
    secret: ${secret:PAGER_SIGNING_KEY}
