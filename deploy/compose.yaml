# HTCONDOR_POOL=cm.example.org docker compose -f deploy/compose.yaml up -d
# If the pool asks for a token, set HTCONDOR_TOKENS to a folder that holds a copy of it.
# Under SELinux, `z` relabels each mounted folder so that containers may read it.
name: htcondor

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  exporter:
    <<: *service
    image: htcondor-exporter
    pull_policy: never
    build: ..
    # With a token folder, even an empty one, the exporter offers no other way to authenticate.
    command: >-
      --htcondor.pool=${HTCONDOR_POOL:?name the central manager, as HOST or HOST:PORT}
      ${HTCONDOR_TOKENS:+--htcondor.token-dir=/tokens}
    read_only: true
    ports: ["127.0.0.1:10618:10618"]
    volumes:
      - exporter:/var/lib/htcondor-exporter
      - ${HTCONDOR_TOKENS:-no-tokens}:/tokens:ro,z

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/compose.yml
      - --storage.tsdb.path=/prometheus
      # The capacity dashboard looks back 30 days.
      - --storage.tsdb.retention.time=35d
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - prometheus:/prometheus
      - ./prometheus:/etc/prometheus:ro,z

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - alertmanager:/alertmanager
      - ./alertmanager:/etc/alertmanager:ro,z

  grafana:
    <<: *service
    image: grafana/grafana:12.2.0
    ports: ["127.0.0.1:3000:3000"]
    # No account, and so no default password. Whoever reaches the port may view.
    environment:
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      PROMETHEUS_URL: http://prometheus:9090
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro,z
      - ../grafana/dashboards:/var/lib/grafana/dashboards/htcondor:ro,z

volumes:
  alertmanager:
  exporter:
  no-tokens:
  prometheus:
