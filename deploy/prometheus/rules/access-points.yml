# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# Schedds, their shadows, their queues and their DAGs.
groups:
- name: htcondor-access-points
  interval: 30s
  rules:
  - alert: HTCondorShadowStartDelayed
    expr: |
      last_over_time(schedd:htcondor_shadow_oldest_wait_seconds:max[150s]) > 60
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorShadowStartDelayed", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: Jobs show as running, but have no shadow.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}A job of {{ $labels.schedd }} on {{ $labels.machine }} has waited
        {{ humanizeDuration $value }} for its shadow, while its slot stands idle.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorshadowstartdelayed"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorShadowStartDelayed
    expr: |
      last_over_time(schedd:htcondor_shadow_oldest_wait_seconds:max[150s]) > 60
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorShadowStartDelayed", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorShadowStartDelayed", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Jobs show as running, but have no shadow.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}A job of {{ $labels.schedd }} on {{ $labels.machine }} has waited
        {{ humanizeDuration $value }} for its shadow, while its slot stands idle.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorshadowstartdelayed"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - record: machine:htcondor_shadow_spawn_failures:increase3m
    expr: |
      max by (pool, machine) (
        sum by (pool, instance) (
          max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", event="shadow_spawn_failed"}[3m]))
          - (
            max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", event="shadow_spawn_failed"}[150s] offset 3m))
              <= min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", event="shadow_spawn_failed"}[3m]))
            or 0 * group by (pool, instance, log, event) (
              count_over_time(htcondor_log_events_total{job="htcondor", event="shadow_spawn_failed"}[3m])
              < ignoring (scope, machine, log, event) group_left ()
              max without (scope, machine, log, event) (count_over_time(htcondor_exporter_info{job="htcondor"}[3m]))
            )
            or min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", event="shadow_spawn_failed"}[3m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) > 0

  # The schedd's own statistics must bear the log out: it tries far more often than a shadow starts.
  # They come later than the log, so the warning waits for them.
  - alert: HTCondorShadowSpawnFailing
    expr: |
      machine:htcondor_shadow_spawn_failures:increase3m >= 3
      and on (pool, machine) machine:htcondor_key:info
      and on (pool, machine) (
        last_over_time(schedd:htcondor_schedd_timer_runs:rate5m{timer="start_shadow"}[150s])
        > ignoring (timer) 2 * last_over_time(schedd:htcondor_schedd_shadows_started:rate5m[150s])
      )
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorShadowSpawnFailing", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A schedd cannot start shadows.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The schedd on {{ $labels.machine }} has failed to start a shadow {{
        $value }} times in 3 minutes. The jobs look idle.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorshadowspawnfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorShadowSpawnFailing
    expr: |
      machine:htcondor_shadow_spawn_failures:increase3m >= 3
      unless (
        machine:htcondor_shadow_spawn_failures:increase3m >= 3
        and on (pool, machine) machine:htcondor_key:info
        and on (pool, machine) (
          last_over_time(schedd:htcondor_schedd_timer_runs:rate5m{timer="start_shadow"}[150s])
          > ignoring (timer) 2 * last_over_time(schedd:htcondor_schedd_shadows_started:rate5m[150s])
        )
      )
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorShadowSpawnFailing", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorShadowSpawnFailing", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 3m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A schedd cannot start shadows.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The schedd on {{ $labels.machine }} has failed to start a shadow {{
        $value }} times in 3 minutes. The jobs look idle.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorshadowspawnfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorShadowExceptions
    expr: |
      max by (pool, machine) (round(
        600 * last_over_time(schedd:htcondor_schedd_run_outcomes:rate5m{outcome="shadow_exception"}[150s])
      )) >= 10
      or max by (pool, machine) (
        sum by (pool, instance) (
          max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", event=~"shadow_exception|shadow_died"}[10m]))
          - (
            max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", event=~"shadow_exception|shadow_died"}[150s] offset 10m))
              <= min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", event=~"shadow_exception|shadow_died"}[10m]))
            or 0 * group by (pool, instance, log, event) (
              count_over_time(htcondor_log_events_total{job="htcondor", event=~"shadow_exception|shadow_died"}[10m])
              < ignoring (scope, machine, log, event) group_left ()
              max without (scope, machine, log, event) (count_over_time(htcondor_exporter_info{job="htcondor"}[10m]))
            )
            or min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", event=~"shadow_exception|shadow_died"}[10m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) >= 10
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorShadowExceptions", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Shadows end with errors of their own.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}About {{ $value }} shadows on {{ $labels.machine }} have failed in
        10 minutes. Each costs a job its run.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorshadowexceptions"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorScheddSaturated
    expr: |
      max by (pool, schedd, machine) (label_replace(
        last_over_time(daemon:htcondor_duty_cycle:ratio5m{daemon="schedd"}[150s]), "schedd", "$1", "name", "(.*)"
      )) > 0.95
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorScheddSaturated", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 5m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A schedd has no time to spare.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The schedd {{ $labels.schedd }} on {{ $labels.machine }} is busy {{
        humanizePercentage $value }} of the time. Queries, submissions and job starts wait for it.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorscheddsaturated"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorScheddSaturated
    expr: |
      max by (pool, schedd, machine) (label_replace(
        last_over_time(daemon:htcondor_duty_cycle:ratio5m{daemon="schedd"}[150s]), "schedd", "$1", "name", "(.*)"
      )) > 0.95
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorScheddSaturated", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorScheddSaturated", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 5m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A schedd has no time to spare.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The schedd {{ $labels.schedd }} on {{ $labels.machine }} is busy {{
        humanizePercentage $value }} of the time. Queries, submissions and job starts wait for it.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorscheddsaturated"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - record: schedd:htcondor_unexpected_holds:sum
    expr: |
      sum by (pool, schedd, machine) (schedd:htcondor_held_jobs:max{reason!~"user_request|submitted_on_hold|spooling_input|job_policy"})

  - record: user:htcondor_unexpected_holds:sum
    expr: |
      sum by (pool, schedd, user) (schedd:htcondor_user_held_jobs:max{reason!~"user_request|submitted_on_hold|spooling_input|job_policy"})

  - record: schedd:htcondor_unexpected_holds:rise15m
    expr: |
      last_over_time(schedd:htcondor_unexpected_holds:sum[150s]) - min_over_time(schedd:htcondor_unexpected_holds:sum[15m])

  # It is one user's storm if nine in ten of the new holds are theirs.
  - alert: HTCondorHoldStorm
    expr: |
      schedd:htcondor_unexpected_holds:rise15m >= 50
      and on (pool, machine) machine:htcondor_key:info
      unless on (pool, schedd) (
        max by (pool, schedd) (
          last_over_time(user:htcondor_unexpected_holds:sum[150s])
            - last_over_time(user:htcondor_unexpected_holds:sum[5m] offset 15m)
          or last_over_time(user:htcondor_unexpected_holds:sum[150s])
        ) >= on (pool, schedd) 0.9 * schedd:htcondor_unexpected_holds:rise15m
      )
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHoldStorm", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: Many jobs are going on hold.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} more jobs are held on {{ $labels.schedd }} than within
        the last 15 minutes, for reasons that their owners did not ask for.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorholdstorm"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorHoldStorm
    expr: |
      schedd:htcondor_unexpected_holds:rise15m >= 50
      unless (
        schedd:htcondor_unexpected_holds:rise15m >= 50
        and on (pool, machine) machine:htcondor_key:info
        unless on (pool, schedd) (
          max by (pool, schedd) (
            last_over_time(user:htcondor_unexpected_holds:sum[150s])
              - last_over_time(user:htcondor_unexpected_holds:sum[5m] offset 15m)
            or last_over_time(user:htcondor_unexpected_holds:sum[150s])
          ) >= on (pool, schedd) 0.9 * schedd:htcondor_unexpected_holds:rise15m
        )
      )
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHoldStorm", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHoldStorm", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Many jobs are going on hold.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} more jobs are held on {{ $labels.schedd }} than within
        the last 15 minutes, for reasons that their owners did not ask for.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorholdstorm"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorJobsLooping
    expr: |
      last_over_time(schedd:htcondor_looping_jobs:max[150s]) >= 1
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorJobsLooping", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 5m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Jobs are held or restarted again and again.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} job(s) of {{ $labels.schedd }} on {{ $labels.machine
        }} have been {{ $labels.cause }} many times.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorjobslooping"
      dashboard_url: "http://localhost:3000/d/htcondor-users?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - record: user:htcondor_unrunnable_jobs:sum
    expr: |
      sum by (pool, schedd, machine, user) (schedd:htcondor_user_idle_jobs:max{reason=~"no_machine_.+"})

  - alert: HTCondorJobsUnrunnable
    expr: |
      last_over_time(user:htcondor_unrunnable_jobs:sum[150s]) > 0
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorJobsUnrunnable", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 3600s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Jobs wait for a machine that the pool does not have.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} idle job(s) of {{ $labels.user }} on {{ $labels.schedd
        }} fit no machine in the pool, even an empty one. `htcondor-exporter why` says what they ask for.{{
        end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorjobsunrunnable"
      dashboard_url: "http://localhost:3000/d/htcondor-users?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorJobConnectFailing
    expr: |
      max by (pool, machine) (
        sum by (pool, instance) (
          max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", event="job_connect_failed"}[5m]))
          - (
            max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", event="job_connect_failed"}[150s] offset 5m))
              <= min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", event="job_connect_failed"}[5m]))
            or 0 * group by (pool, instance, log, event) (
              count_over_time(htcondor_log_events_total{job="htcondor", event="job_connect_failed"}[5m])
              < ignoring (scope, machine, log, event) group_left ()
              max without (scope, machine, log, event) (count_over_time(htcondor_exporter_info{job="htcondor"}[5m]))
            )
            or min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", event="job_connect_failed"}[5m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) >= 60
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorJobConnectFailing", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Something keeps trying to connect to a job that does not run.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}SchedLog on {{ $labels.machine }} has had {{ $value }}
        GET_JOB_CONNECT_INFO failures in 5 minutes.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorjobconnectfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorDagmanKilled
    expr: |
      max by (pool, machine, schedd, signal) (
        sum by (pool, instance, schedd, signal) (
          max by (pool, instance, schedd, signal) (last_over_time(htcondor_dagman_deaths_total{job="htcondor"}[10m]))
          - (
            max by (pool, instance, schedd, signal) (last_over_time(htcondor_dagman_deaths_total{job="htcondor"}[150s] offset 10m))
              <= min by (pool, instance, schedd, signal) (min_over_time(htcondor_dagman_deaths_total{job="htcondor"}[10m]))
            or 0 * group by (pool, instance, schedd, signal) (
              count_over_time(htcondor_dagman_deaths_total{job="htcondor"}[10m])
              < ignoring (scope, machine, schedd, signal) group_left ()
              max without (scope, machine, schedd, signal) (count_over_time(htcondor_exporter_info{job="htcondor"}[10m]))
            )
            or min by (pool, instance, schedd, signal) (min_over_time(htcondor_dagman_deaths_total{job="htcondor"}[10m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) > 0
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDagmanKilled", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 0s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A signal has killed a DAGMan.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}Signal {{ $labels.signal }} has killed {{ $value }} DAGMan
        process(es) of {{ $labels.schedd }} on {{ $labels.machine }} in 10 minutes.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordagmankilled"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorDagStalled
    expr: |
      last_over_time(schedd:htcondor_dags_stalled:max[150s]) > 0
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDagStalled", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 5m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A DAG makes no progress.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} DAG(s) of {{ $labels.schedd }} on {{ $labels.machine
        }} stand still: {{ $labels.reason }}.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordagstalled"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"
