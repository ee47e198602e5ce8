# prometheus.yml as ../compose.yaml needs it: with the services' names, and with one exporter for the pool.
global:
  scrape_interval: 1m

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: htcondor
    static_configs:
      - targets: [exporter:10618]
        # The alerts link to this address, which is where a browser on this machine finds the exporter.
        labels: {instance: "localhost:10618"}
    # Once every host runs an exporter, add:
    # http_sd_configs:
    #   - url: http://exporter:10618/sd

  - job_name: prometheus
    static_configs:
      - targets: [localhost:9090]
