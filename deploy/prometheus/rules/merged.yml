# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# One series for what several exporters report: the rate first, then the exporter on that host, then the maximum.
groups:
- name: htcondor-merged
  interval: 30s
  rules:
  # The exporters to believe about a schedd: the one on its host, else all that it answers.
  - record: instance:htcondor_schedd_reporter:info
    expr: |
      group by (pool, instance, schedd, machine) (
        (htcondor_schedd_up{job="htcondor"} == 1) * on (pool, schedd) group_left (machine) schedd:htcondor_schedd:info
        and on (pool, instance, machine) instance:htcondor_exporter:info
        or on (pool, schedd)
        (htcondor_schedd_up{job="htcondor"} == 1) * on (pool, schedd) group_left (machine) schedd:htcondor_schedd:info
      )

  - record: daemon:htcondor_daemon_present:max
    expr: |
      max by (pool, daemon, name) (htcondor_daemon_present{job="htcondor"})
      * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info

  - record: daemon:htcondor_duty_cycle:ratio5m
    expr: |
      max by (pool, daemon, name) (clamp(
        1 - rate(htcondor_daemon_select_wait_seconds_total{job="htcondor"}[5m])
          / (rate(htcondor_daemon_loop_seconds_total{job="htcondor"}[5m]) > 0),
        0, 1
      ))
      * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info

  - record: address:htcondor_central_manager_up:max
    expr: |
      max by (pool, address, machine) (
        htcondor_central_manager_up{job="htcondor"}
          * on (pool, instance, address) group_left (machine)
          topk by (pool, instance, address) (1, max by (pool, instance, address, machine) (htcondor_central_manager_info{job="htcondor"}))
        or on (pool, address)
        label_replace(htcondor_central_manager_up{job="htcondor"}, "machine", "$1", "address", "(.+?)(:[0-9]+)?")
      )

  - record: schedd:htcondor_shadow_spawn_latency_seconds_bucket:rate5m
    expr: |
      max by (pool, schedd, machine, le) (
        rate(htcondor_shadow_spawn_latency_seconds_bucket{job="htcondor"}[5m])
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_jobs:max
    expr: |
      max by (pool, schedd, status, machine) (
        htcondor_jobs{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_user_jobs:max
    expr: |
      max by (pool, schedd, user, status, machine) (
        htcondor_user_jobs{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_held_jobs:max
    expr: |
      max by (pool, schedd, reason, machine) (
        htcondor_held_jobs{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_user_held_jobs:max
    expr: |
      max by (pool, schedd, user, reason, machine) (
        htcondor_user_held_jobs{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_jobs_by_age:max
    expr: |
      max by (pool, schedd, status, age, machine) (
        htcondor_jobs_by_age{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_user_oldest_job_timestamp_seconds:max
    expr: |
      max by (pool, schedd, user, status, machine) (
        htcondor_user_oldest_job_timestamp_seconds{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_requested_cpus:max
    expr: |
      max by (pool, schedd, status, machine) (
        htcondor_requested_cpus{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_requested_gpus:max
    expr: |
      max by (pool, schedd, status, machine) (
        htcondor_requested_gpus{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_jobs_needing_match:max
    expr: |
      max by (pool, schedd, machine) (
        htcondor_jobs_needing_match{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_submitter_jobs_needing_match:max
    expr: |
      max by (pool, schedd, submitter, machine) (
        htcondor_submitter_jobs_needing_match{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_looping_jobs:max
    expr: |
      max by (pool, schedd, cause, machine) (
        htcondor_looping_jobs{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_shadow_waiting_jobs:max
    expr: |
      max by (pool, schedd, machine) (
        htcondor_shadow_waiting_jobs{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_shadow_oldest_wait_seconds:max
    expr: |
      max by (pool, schedd, machine) (
        htcondor_shadow_oldest_wait_seconds{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_shadows:max
    expr: |
      max by (pool, schedd, machine) (
        htcondor_schedd_shadows{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_max_shadows:max
    expr: |
      max by (pool, schedd, machine) (
        htcondor_schedd_max_shadows{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_matchmaking_curbed:max
    expr: |
      max by (pool, schedd, machine) (
        htcondor_schedd_matchmaking_curbed{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_dags:max
    expr: |
      max by (pool, schedd, status, machine) (
        htcondor_dags{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_dag_nodes:max
    expr: |
      max by (pool, schedd, state, machine) (
        htcondor_dag_nodes{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_dags_failing:max
    expr: |
      max by (pool, schedd, machine) (
        htcondor_dags_failing{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_dags_stalled:max
    expr: |
      max by (pool, schedd, reason, machine) (
        htcondor_dags_stalled{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_jobs_submitted:rate5m
    expr: |
      max by (pool, schedd, machine) (
        rate(htcondor_schedd_jobs_submitted_total{job="htcondor"}[5m])
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_jobs_started:rate5m
    expr: |
      max by (pool, schedd, machine) (
        rate(htcondor_schedd_jobs_started_total{job="htcondor"}[5m])
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_job_wait_seconds:rate5m
    expr: |
      max by (pool, schedd, machine) (
        rate(htcondor_schedd_job_wait_seconds_total{job="htcondor"}[5m])
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_runs_ended:rate5m
    expr: |
      max by (pool, schedd, machine) (
        rate(htcondor_schedd_runs_ended_total{job="htcondor"}[5m])
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_run_outcomes:rate5m
    expr: |
      max by (pool, schedd, outcome, machine) (
        rate(htcondor_schedd_run_outcomes_total{job="htcondor"}[5m])
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_resource_requests:rate5m
    expr: |
      max by (pool, schedd, machine) (
        rate(htcondor_schedd_resource_requests_total{job="htcondor"}[5m])
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_shadows_started:rate5m
    expr: |
      max by (pool, schedd, machine) (
        rate(htcondor_schedd_shadows_started_total{job="htcondor"}[5m])
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_schedd_timer_runs:rate5m
    expr: |
      max by (pool, schedd, timer, machine) (
        rate(htcondor_schedd_timer_runs_total{job="htcondor"}[5m])
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_transfer_endpoint_failing_users:max
    expr: |
      max by (pool, schedd, endpoint, machine) (
        htcondor_transfer_endpoint_failing_users{job="htcondor"}
        * on (pool, instance, schedd) group_left (machine) instance:htcondor_schedd_reporter:info
      )

  - record: schedd:htcondor_idle_jobs:max
    expr: |
      max by (pool, schedd, reason, machine) (
        htcondor_idle_jobs{job="htcondor"}
        * on (pool, schedd) group_left (machine) schedd:htcondor_schedd:info
      )

  - record: schedd:htcondor_user_idle_jobs:max
    expr: |
      max by (pool, schedd, user, reason, machine) (
        htcondor_user_idle_jobs{job="htcondor"}
        * on (pool, schedd) group_left (machine) schedd:htcondor_schedd:info
      )

  - record: pool:htcondor_machines:max
    expr: |
      max by (pool, state) (
        htcondor_machines{job="htcondor"}
      )

  - record: pool:htcondor_slots:max
    expr: |
      max by (pool, slot_type, state, activity) (
        htcondor_slots{job="htcondor"}
      )

  - record: pool:htcondor_slot_cpus:max
    expr: |
      max by (pool, slot_type, state, activity) (
        htcondor_slot_cpus{job="htcondor"}
      )

  - record: pool:htcondor_slot_memory_bytes:max
    expr: |
      max by (pool, slot_type, state, activity) (
        htcondor_slot_memory_bytes{job="htcondor"}
      )

  - record: pool:htcondor_slot_gpus:max
    expr: |
      max by (pool, slot_type, state, activity) (
        htcondor_slot_gpus{job="htcondor"}
      )

  - record: pool:htcondor_user_slot_cpus:max
    expr: |
      max by (pool, user) (
        htcondor_user_slot_cpus{job="htcondor"}
      )

  - record: pool:htcondor_user_slot_gpus:max
    expr: |
      max by (pool, user) (
        htcondor_user_slot_gpus{job="htcondor"}
      )

  - record: pool:htcondor_group_slot_cpus:max
    expr: |
      max by (pool, group) (
        htcondor_group_slot_cpus{job="htcondor"}
      )

  - record: pool:htcondor_group_slot_gpus:max
    expr: |
      max by (pool, group) (
        htcondor_group_slot_gpus{job="htcondor"}
      )

  - record: pool:htcondor_user_claimed_gpus:max
    expr: |
      max by (pool, user, use) (
        htcondor_user_claimed_gpus{job="htcondor"}
      )

  - record: pool:htcondor_group_cpus_used:max
    expr: |
      max by (pool, group) (
        htcondor_group_cpus_used{job="htcondor"}
      )

  - record: pool:htcondor_group_cpus_allocated:max
    expr: |
      max by (pool, group) (
        htcondor_group_cpus_allocated{job="htcondor"}
      )

  - record: pool:htcondor_group_memory_used_bytes:max
    expr: |
      max by (pool, group) (
        htcondor_group_memory_used_bytes{job="htcondor"}
      )

  - record: pool:htcondor_group_memory_allocated_bytes:max
    expr: |
      max by (pool, group) (
        htcondor_group_memory_allocated_bytes{job="htcondor"}
      )

  - record: pool:htcondor_group_usage:max
    expr: |
      max by (pool, negotiator, group) (
        htcondor_group_usage{job="htcondor"}
      )

  - record: pool:htcondor_group_quota:max
    expr: |
      max by (pool, negotiator, group) (
        htcondor_group_quota{job="htcondor"}
      )

  - record: pool:htcondor_group_demand:max
    expr: |
      max by (pool, negotiator, group) (
        htcondor_group_demand{job="htcondor"}
      )

  - record: pool:htcondor_submitter_usage:max
    expr: |
      max by (pool, negotiator, submitter, user, group) (
        htcondor_submitter_usage{job="htcondor"}
      )

  - record: pool:htcondor_submitter_ceiling:max
    expr: |
      max by (pool, negotiator, submitter, user, group) (
        htcondor_submitter_ceiling{job="htcondor"}
      )

  - record: pool:htcondor_submitter_priority:max
    expr: |
      max by (pool, negotiator, submitter, user, group) (
        htcondor_submitter_priority{job="htcondor"}
      )

  - record: pool:htcondor_accounting_last_update_timestamp_seconds:max
    expr: |
      max by (pool, negotiator) (
        htcondor_accounting_last_update_timestamp_seconds{job="htcondor"}
      )

  - record: pool:htcondor_negotiator_cycle_start_timestamp_seconds:max
    expr: |
      max by (pool, negotiator) (
        htcondor_negotiator_cycle_start_timestamp_seconds{job="htcondor"}
      )

  - record: pool:htcondor_negotiator_last_cycle_end_timestamp_seconds:max
    expr: |
      max by (pool, negotiator) (
        htcondor_negotiator_last_cycle_end_timestamp_seconds{job="htcondor"}
      )

  - record: pool:htcondor_negotiator_last_cycle_duration_seconds:max
    expr: |
      max by (pool, negotiator) (
        htcondor_negotiator_last_cycle_duration_seconds{job="htcondor"}
      )

  - record: pool:htcondor_negotiator_last_cycle_failed_submitters:max
    expr: |
      max by (pool, negotiator) (
        htcondor_negotiator_last_cycle_failed_submitters{job="htcondor"}
      )
