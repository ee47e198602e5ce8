# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# The hours of ended runs. A sample of `increase1m` is one minute's amount, so sum_over_time gives any period's.
groups:
- name: htcondor-hours
  interval: 1m
  rules:
  - record: instance:htcondor_runs:max
    expr: |
      max by (pool, instance, schedd, outcome) (htcondor_runs_total{job="htcondor"})
      or (instance:htcondor_runs:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_runs:increase1m
    expr: |
      (
        max by (pool, schedd, outcome) (instance:htcondor_runs:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, outcome) (instance:htcondor_runs:max offset 1m)
        or max by (pool, schedd, outcome) (instance:htcondor_runs:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) >= 0

  - record: instance:htcondor_run_core_seconds:max
    expr: |
      max by (pool, instance, schedd, outcome) (htcondor_run_core_seconds_total{job="htcondor"})
      or (instance:htcondor_run_core_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_run_core_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, outcome) (instance:htcondor_run_core_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, outcome) (instance:htcondor_run_core_seconds:max offset 1m)
        or max by (pool, schedd, outcome) (instance:htcondor_run_core_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) >= 0

  - record: instance:htcondor_run_gpu_seconds:max
    expr: |
      max by (pool, instance, schedd, outcome) (htcondor_run_gpu_seconds_total{job="htcondor"})
      or (instance:htcondor_run_gpu_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_run_gpu_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, outcome) (instance:htcondor_run_gpu_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, outcome) (instance:htcondor_run_gpu_seconds:max offset 1m)
        or max by (pool, schedd, outcome) (instance:htcondor_run_gpu_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) >= 0

  - record: instance:htcondor_run_interruptions:max
    expr: |
      max by (pool, instance, schedd, outcome, cause) (htcondor_run_interruptions_total{job="htcondor"})
      or (instance:htcondor_run_interruptions:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_run_interruptions:increase1m
    expr: |
      (
        max by (pool, schedd, outcome, cause) (instance:htcondor_run_interruptions:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, outcome, cause) (instance:htcondor_run_interruptions:max offset 1m)
        or max by (pool, schedd, outcome, cause) (instance:htcondor_run_interruptions:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) >= 0

  - record: instance:htcondor_user_run_core_seconds:max
    expr: |
      max by (pool, instance, schedd, user, outcome) (htcondor_user_run_core_seconds_total{job="htcondor"})
      or (instance:htcondor_user_run_core_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_user_run_core_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, user, outcome) (instance:htcondor_user_run_core_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, user, outcome) (instance:htcondor_user_run_core_seconds:max offset 1m)
        or max by (pool, schedd, user, outcome) (instance:htcondor_user_run_core_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_user_run_gpu_seconds:max
    expr: |
      max by (pool, instance, schedd, user, outcome) (htcondor_user_run_gpu_seconds_total{job="htcondor"})
      or (instance:htcondor_user_run_gpu_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_user_run_gpu_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, user, outcome) (instance:htcondor_user_run_gpu_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, user, outcome) (instance:htcondor_user_run_gpu_seconds:max offset 1m)
        or max by (pool, schedd, user, outcome) (instance:htcondor_user_run_gpu_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_group_run_core_seconds:max
    expr: |
      max by (pool, instance, schedd, group, outcome) (htcondor_group_run_core_seconds_total{job="htcondor"})
      or (instance:htcondor_group_run_core_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_group_run_core_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, group, outcome) (instance:htcondor_group_run_core_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, group, outcome) (instance:htcondor_group_run_core_seconds:max offset 1m)
        or max by (pool, schedd, group, outcome) (instance:htcondor_group_run_core_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_group_run_gpu_seconds:max
    expr: |
      max by (pool, instance, schedd, group, outcome) (htcondor_group_run_gpu_seconds_total{job="htcondor"})
      or (instance:htcondor_group_run_gpu_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_group_run_gpu_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, group, outcome) (instance:htcondor_group_run_gpu_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, group, outcome) (instance:htcondor_group_run_gpu_seconds:max offset 1m)
        or max by (pool, schedd, group, outcome) (instance:htcondor_group_run_gpu_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_user_run_cpu_used_seconds:max
    expr: |
      max by (pool, instance, schedd, user) (htcondor_user_run_cpu_used_seconds_total{job="htcondor"})
      or (instance:htcondor_user_run_cpu_used_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_user_run_cpu_used_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, user) (instance:htcondor_user_run_cpu_used_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, user) (instance:htcondor_user_run_cpu_used_seconds:max offset 1m)
        or max by (pool, schedd, user) (instance:htcondor_user_run_cpu_used_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_user_run_cpu_allocated_seconds:max
    expr: |
      max by (pool, instance, schedd, user) (htcondor_user_run_cpu_allocated_seconds_total{job="htcondor"})
      or (instance:htcondor_user_run_cpu_allocated_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_user_run_cpu_allocated_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, user) (instance:htcondor_user_run_cpu_allocated_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, user) (instance:htcondor_user_run_cpu_allocated_seconds:max offset 1m)
        or max by (pool, schedd, user) (instance:htcondor_user_run_cpu_allocated_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_user_run_gpu_used_seconds:max
    expr: |
      max by (pool, instance, schedd, user) (htcondor_user_run_gpu_used_seconds_total{job="htcondor"})
      or (instance:htcondor_user_run_gpu_used_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_user_run_gpu_used_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, user) (instance:htcondor_user_run_gpu_used_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, user) (instance:htcondor_user_run_gpu_used_seconds:max offset 1m)
        or max by (pool, schedd, user) (instance:htcondor_user_run_gpu_used_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_user_run_gpu_allocated_seconds:max
    expr: |
      max by (pool, instance, schedd, user) (htcondor_user_run_gpu_allocated_seconds_total{job="htcondor"})
      or (instance:htcondor_user_run_gpu_allocated_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_user_run_gpu_allocated_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, user) (instance:htcondor_user_run_gpu_allocated_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, user) (instance:htcondor_user_run_gpu_allocated_seconds:max offset 1m)
        or max by (pool, schedd, user) (instance:htcondor_user_run_gpu_allocated_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_user_run_memory_used_byte_seconds:max
    expr: |
      max by (pool, instance, schedd, user) (htcondor_user_run_memory_used_byte_seconds_total{job="htcondor"})
      or (instance:htcondor_user_run_memory_used_byte_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_user_run_memory_used_byte_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, user) (instance:htcondor_user_run_memory_used_byte_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, user) (instance:htcondor_user_run_memory_used_byte_seconds:max offset 1m)
        or max by (pool, schedd, user) (instance:htcondor_user_run_memory_used_byte_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_user_run_memory_allocated_byte_seconds:max
    expr: |
      max by (pool, instance, schedd, user) (htcondor_user_run_memory_allocated_byte_seconds_total{job="htcondor"})
      or (instance:htcondor_user_run_memory_allocated_byte_seconds:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_user_run_memory_allocated_byte_seconds:increase1m
    expr: |
      (
        max by (pool, schedd, user) (instance:htcondor_user_run_memory_allocated_byte_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, user) (instance:htcondor_user_run_memory_allocated_byte_seconds:max offset 1m)
        or max by (pool, schedd, user) (instance:htcondor_user_run_memory_allocated_byte_seconds:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) > 0

  - record: instance:htcondor_transfers:max
    expr: |
      max by (pool, instance, schedd, direction, protocol, outcome) (htcondor_transfers_total{job="htcondor"})
      or (instance:htcondor_transfers:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_transfers:increase1m
    expr: |
      (
        max by (pool, schedd, direction, protocol, outcome) (instance:htcondor_transfers:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, direction, protocol, outcome) (instance:htcondor_transfers:max offset 1m)
        or max by (pool, schedd, direction, protocol, outcome) (instance:htcondor_transfers:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) >= 0

  - record: instance:htcondor_transfer_bytes:max
    expr: |
      max by (pool, instance, schedd, direction, protocol, outcome) (htcondor_transfer_bytes_total{job="htcondor"})
      or (instance:htcondor_transfer_bytes:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_transfer_bytes:increase1m
    expr: |
      (
        max by (pool, schedd, direction, protocol, outcome) (instance:htcondor_transfer_bytes:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, schedd, direction, protocol, outcome) (instance:htcondor_transfer_bytes:max offset 1m)
        or max by (pool, schedd, direction, protocol, outcome) (instance:htcondor_transfer_bytes:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) >= 0

  - record: instance:htcondor_job_wait_seconds_bucket:max
    expr: |
      max by (pool, instance, le, schedd, resource) (htcondor_job_wait_seconds_bucket{job="htcondor"})
      or (instance:htcondor_job_wait_seconds_bucket:max and on (pool, instance) up{job="htcondor"} unless on (pool, instance) htcondor_runs_total{job="htcondor"})

  - record: schedd:htcondor_job_wait_seconds_bucket:increase1m
    expr: |
      (
        max by (pool, le, schedd, resource) (instance:htcondor_job_wait_seconds_bucket:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
        - max by (pool, le, schedd, resource) (instance:htcondor_job_wait_seconds_bucket:max offset 1m)
        or max by (pool, le, schedd, resource) (instance:htcondor_job_wait_seconds_bucket:max and on (pool, instance, schedd) instance:htcondor_runs:max offset 1m)
      ) >= 0

  # The schedds whose ended runs are being counted.
  - record: schedd:htcondor_runs_counted:info
    expr: |
      group by (pool, schedd) (
        htcondor_runs_total{job="htcondor"}
        unless on (pool, instance) htcondor_source_up{job="htcondor", source=~"history|epoch_history"} == 0
      )

  - alert: HTCondorTransferEndpointFailing
    expr: |
      last_over_time(schedd:htcondor_transfer_endpoint_failing_users:max[150s]) >= 3
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorTransferEndpointFailing", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 5m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A server fails the file transfers of several users.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The latest transfer with {{ $labels.endpoint }} has failed for {{
        $value }} users of {{ $labels.schedd }} on {{ $labels.machine }}.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondortransferendpointfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-hours?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"
