# What a site may change in the alerts. Edit it, then run `htcondor-exporter assets DIR` again to write
# the rules. A key that is left out keeps its default. docs/alerts.md says where each one is used.

selectors:
  # Label matchers that pick the exporters' series.
  exporters: job="htcondor"
  # The others are regular expressions that match a whole value.
  # Machines whose schedd makes them worth a page. Narrow it if workstations run schedds.
  access_points: .+
  # Holds that users ask for, which are never a storm.
  expected_holds: user_request|submitted_on_hold|spooling_input|job_policy
  # Logs that may rotate as fast as they like.
  busy_logs: EventLog|StarterLog|MatchLog

links:
  # `exporter` links to /runbooks on an exporter that is up. Or give the URL of your own copy of docs/runbooks.md.
  runbooks: exporter
  grafana: http://localhost:3000
  # https if the exporters serve TLS.
  exporter_scheme: http

thresholds:
  # Trouble on this share of the execute machines is a page.
  machine_ratio: 0.05
  # A series may be absent this long, as after a failed poll. Keep it above two scrape intervals.
  gap_seconds: 150

  missed_updates: 3
  # How long a clean shutdown may last: of a server or of most cores, and of one execute point.
  planned_downtime_seconds: 900
  planned_execute_downtime_seconds: 14400
  capacity_lost_ratio: 0.5
  crashes_in_15m: 3
  open_fds_ratio: 0.7
  disk_free_ratio: 0.05
  disk_free_bytes: 10_000_000_000
  disk_free_inodes: 1000
  disk_full_within_seconds: 3600
  log_rotations_in_3m: 10
  authentication_failures_in_10m: 30
  refused_queries_in_5m: 10

  shadow_wait_seconds: 60
  shadow_spawn_failures_in_3m: 3
  shadow_exceptions_in_10m: 10
  schedd_duty_cycle_ratio: 0.95
  holds_in_15m: 50
  looping_jobs: 1
  unrunnable_seconds: 3600
  job_connect_failures_in_5m: 60
  endpoint_failing_users: 3

  # Keep the first above NEGOTIATOR_INTERVAL, and the second above NEGOTIATOR_MAX_TIME_PER_CYCLE.
  negotiator_pause_seconds: 300
  negotiator_cycle_seconds: 1800

  hook_failures_in_10m: 2
  hook_running_seconds: 120
  source_success_ratio: 0.75
