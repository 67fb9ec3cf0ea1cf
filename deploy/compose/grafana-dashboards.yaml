apiVersion: 1
providers:
  - name: tickrun
    type: file
    options: {path: /etc/grafana/dashboards}
