apiVersion: 1
datasources:
- name: Prometheus
  uid: prometheus
  type: prometheus
  access: proxy
  # From the environment of Grafana.
  url: $PROMETHEUS_URL
  isDefault: true
  jsonData:
    # Keep it equal to the scrape interval: the window of every rate follows from it.
    timeInterval: 1m
