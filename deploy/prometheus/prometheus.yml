# A whole Prometheus configuration for one pool. Put the name of your central manager in both places, or
# copy the two jobs and the rule files into the configuration that you have.
global:
  scrape_interval: 1m

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [localhost:9093]

scrape_configs:
  - job_name: htcondor
    # The central manager's exporter lists every host of the pool.
    http_sd_configs:
      - url: http://cm.example.org:10618/sd
    # This keeps the central manager a target if Prometheus starts while it is down. Spell the name as
    # `condor_status -master` does, and Prometheus takes the two entries for one.
    static_configs:
      - targets: [cm.example.org:10618]
    relabel_configs:
      # A host that needs HTCondor's connection broker is usually behind NAT. Remove this if you can reach yours.
      - {source_labels: [__meta_htcondor_behind_ccb], regex: "true", action: drop}
      # With several pools, make one such job for each, and name the pool:
      # - {target_label: pool, replacement: NAME}
      # - {target_label: job, replacement: htcondor}

  # Prometheus's own metrics show whether the rules can be evaluated.
  - job_name: prometheus
    static_configs:
      - targets: [localhost:9090]
