# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# What the dashboards show of the hosts. Read as they are scraped, thousands of hosts would be too many samples.
groups:
- name: htcondor-dashboards
  interval: 1m
  rules:
  # `server` and `startd` let a panel select the few hosts, or the kind of host, that it is about.
  - record: instance:htcondor_host:info
    expr: |
      instance:htcondor_exporter:info
      * on (pool, machine) group_left (server) (
        label_replace(group by (pool, machine) (
          schedd:htcondor_schedd:info
          or daemon:htcondor_daemon:info{daemon=~"collector|negotiator"}
          or address:htcondor_central_manager_up:max
        ), "server", "yes", "", "")
        or on (pool, machine) group by (pool, machine) (instance:htcondor_exporter:info)
      )
      * on (pool, machine) group_left (startd) (
        label_replace(group by (pool, machine) (daemon:htcondor_daemon:info{daemon="startd"}), "startd", "yes", "", "")
        or on (pool, machine) group by (pool, machine) (instance:htcondor_exporter:info)
      )

  - record: instance:htcondor_scraped:info
    expr: |
      group by (pool, instance) (htcondor_exporter_info{job="htcondor"})

  # 1 for an exporter that is scraped and has no failing source.
  - record: instance:htcondor_sees_all:min
    expr: |
      min by (pool, instance) (up{job="htcondor"} or htcondor_source_up{job="htcondor"} == 0)

  - record: machine:htcondor_working_collectors:count
    expr: |
      max by (pool, machine, server, startd, collector) (
        (htcondor_scrape_collector_success{job="htcondor"} == 1)
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: pool:htcondor_working_collectors:count
    expr: |
      sum by (pool, startd, collector) (machine:htcondor_working_collectors:count)

  - record: machine:htcondor_failing_collectors:count
    expr: |
      max by (pool, machine, server, startd, collector) (
        (1 + (htcondor_scrape_collector_success{job="htcondor"} == 0))
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: pool:htcondor_failing_collectors:count
    expr: |
      sum by (pool, startd, collector) (machine:htcondor_failing_collectors:count)

  - record: machine:htcondor_collector_duration_seconds:max
    expr: |
      max by (pool, machine, server, startd, collector) (
        (htcondor_scrape_collector_duration_seconds{job="htcondor"})
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: pool:htcondor_collector_duration_seconds:max
    expr: |
      max by (pool, startd, collector) (machine:htcondor_collector_duration_seconds:max)

  - record: machine:htcondor_exporter_queries:rate5m
    expr: |
      sum by (pool, machine, server, startd, daemon) (
        (max by (pool, instance, daemon) (rate(htcondor_exporter_queries_total{job="htcondor"}[5m])))
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: pool:htcondor_exporter_queries:rate5m
    expr: |
      sum by (pool, startd, daemon) (machine:htcondor_exporter_queries:rate5m)

  - record: machine:htcondor_log_lines:rate5m
    expr: |
      max by (pool, machine, server, startd, log) (
        (rate(htcondor_log_lines_total{job="htcondor"}[5m]))
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: machine:htcondor_fds_in_use:ratio
    expr: |
      max by (pool, machine, server, startd, daemon) (
        (htcondor_process_open_fds{job="htcondor"} / htcondor_process_max_fds{job="htcondor"})
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: pool:htcondor_fds_in_use:ratio
    expr: |
      max by (pool, startd, daemon) (machine:htcondor_fds_in_use:ratio)

  - record: machine:htcondor_free_disk:ratio
    expr: |
      min by (pool, machine, server, startd, directory) (
        (htcondor_directory_free_bytes{job="htcondor"} / htcondor_directory_size_bytes{job="htcondor"})
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: pool:htcondor_free_disk:ratio
    expr: |
      min by (pool, startd, directory) (machine:htcondor_free_disk:ratio)

  - record: machine:htcondor_resident_memory_bytes:max
    expr: |
      max by (pool, machine, server, startd, daemon) (
        (htcondor_process_resident_memory_bytes{job="htcondor"})
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  # A sample of these is one minute's count, and a minute with none has no sample.
  - record: instance:htcondor_log_events:max
    expr: |
      max by (pool, instance, log, event) (htcondor_log_events_total{job="htcondor", event=~"account_unusable|ad_ignored|authentication_failed|bind_failed|ccb_connection_failed|certificate_failed|cgroup_failed|child_hung|claim_lease_expired|cleanup_failed|clock_jumped|collector_update_failed|config_error|connect_failed|container_failed|credential_failed|daemon_not_found|daemon_spawn_failed|draining_failed|exception|execute_dir_failed|fd_exhausted|fd_safety_limit|fork_failed|forwarding_failed|gahp_failed|grid_manager_failed|grid_request_failed|grid_resource_down|ha_lock_failed|history_write_failed|hook_pipe_failed|hook_stderr|host_name_mismatch|job_connect_failed|job_log_unwritable|job_start_failed|job_wrapper_failed|keepalive_failed|local_job_failed|log_lock_contention|log_rotated|log_unwritable|match_relinquished|max_jobs_running|negotiation_failed|network_timeout|oom_kill|outbound_authentication_failed|permission_denied|policy_unusable|procd_died|procd_error|proxy_unusable|query_dropped|queue_change_refused|queue_update_failed|queue_write_failed|rank_unusable|reconnect|request_denied|reverse_connection_failed|route_failed|route_invalid|router_submit_failed|run_held|schedd_unreachable|scheduler_job_died|security_mismatch|shadow_died|shadow_exception|shadow_log_unwritable|shadow_lost|shadow_spawn_failed|shared_port_failed|shutdown_timed_out|slot_broken|slow_dns|slow_fsync|spooling_failed|stack_dump|starter_spawn_failed|submit_limit|token_missing|token_rejected|transfer_failed|worker_limit"} > 0)

  - record: machine:htcondor_log_events:increase1m
    expr: |
      max by (pool, machine, server, startd, log, event) (
        ((
          instance:htcondor_log_events:max - last_over_time(instance:htcondor_log_events:max[30m] offset 1m) >= 0
          or instance:htcondor_log_events:max and on (pool, instance) last_over_time(instance:htcondor_scraped:info[30m] offset 1m)
        ) > 0)
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: instance:htcondor_log_rotations:max
    expr: |
      max by (pool, instance, log) (htcondor_log_rotations_total{job="htcondor"} > 0)

  - record: machine:htcondor_log_rotations:increase1m
    expr: |
      max by (pool, machine, server, startd, log) (
        ((
          instance:htcondor_log_rotations:max - last_over_time(instance:htcondor_log_rotations:max[30m] offset 1m) >= 0
          or instance:htcondor_log_rotations:max and on (pool, instance) last_over_time(instance:htcondor_scraped:info[30m] offset 1m)
        ) > 0)
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: instance:htcondor_log_gaps:max
    expr: |
      max by (pool, instance, log) (htcondor_log_gaps_total{job="htcondor"} > 0)

  - record: machine:htcondor_log_gaps:increase1m
    expr: |
      max by (pool, machine, server, startd, log) (
        ((
          instance:htcondor_log_gaps:max - last_over_time(instance:htcondor_log_gaps:max[30m] offset 1m) >= 0
          or instance:htcondor_log_gaps:max and on (pool, instance) last_over_time(instance:htcondor_scraped:info[30m] offset 1m)
        ) > 0)
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: instance:htcondor_daemon_exits:max
    expr: |
      max by (pool, instance, daemon, cause) (htcondor_daemon_exits_total{job="htcondor", cause!="clean"} > 0)

  - record: machine:htcondor_daemon_exits:increase1m
    expr: |
      max by (pool, machine, server, startd, daemon, cause) (
        ((
          instance:htcondor_daemon_exits:max - last_over_time(instance:htcondor_daemon_exits:max[30m] offset 1m) >= 0
          or instance:htcondor_daemon_exits:max and on (pool, instance) last_over_time(instance:htcondor_scraped:info[30m] offset 1m)
        ) > 0)
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: instance:htcondor_shadow_exits:max
    expr: |
      max by (pool, instance, reason) (htcondor_shadow_exits_total{job="htcondor"} > 0)

  - record: machine:htcondor_shadow_exits:increase1m
    expr: |
      max by (pool, machine, server, startd, reason) (
        ((
          instance:htcondor_shadow_exits:max - last_over_time(instance:htcondor_shadow_exits:max[30m] offset 1m) >= 0
          or instance:htcondor_shadow_exits:max and on (pool, instance) last_over_time(instance:htcondor_scraped:info[30m] offset 1m)
        ) > 0)
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: instance:htcondor_hook_failures:max
    expr: |
      max by (pool, instance, hook, reason) (htcondor_hook_failures_total{job="htcondor"} > 0)

  - record: machine:htcondor_hook_failures:increase1m
    expr: |
      max by (pool, machine, server, startd, hook, reason) (
        ((
          instance:htcondor_hook_failures:max - last_over_time(instance:htcondor_hook_failures:max[30m] offset 1m) >= 0
          or instance:htcondor_hook_failures:max and on (pool, instance) last_over_time(instance:htcondor_scraped:info[30m] offset 1m)
        ) > 0)
        * on (pool, instance) group_left (machine, server, startd) topk by (pool, instance) (1, instance:htcondor_host:info)
      )

  - record: instance:htcondor_machine_runs:max
    expr: |
      max by (pool, instance, schedd, machine, outcome) (htcondor_machine_runs_total{job="htcondor"} > 0)

  - record: machine:htcondor_runs:increase1m
    expr: |
      sum by (pool, machine, outcome) (max by (pool, schedd, machine, outcome) (
        (
          instance:htcondor_machine_runs:max - last_over_time(instance:htcondor_machine_runs:max[30m] offset 1m) >= 0
          or instance:htcondor_machine_runs:max and on (pool, instance) last_over_time(instance:htcondor_scraped:info[30m] offset 1m)
        ) > 0
      ))

  - record: pool:htcondor_runs:increase1m
    expr: |
      sum by (pool, outcome) (machine:htcondor_runs:increase1m)
