# The compose file uses this as it is. Elsewhere, list every node as a target.
global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tickrun
    authorization:
      credentials_file: /run/secrets/tickrun_read_token
    static_configs:
      - targets: ["tickrun:8080"]
