apiVersion: 1
providers:
- name: htcondor
  folder: HTCondor
  type: file
  options:
    # Where grafana/dashboards is mounted or copied.
    path: /var/lib/grafana/dashboards/htcondor
