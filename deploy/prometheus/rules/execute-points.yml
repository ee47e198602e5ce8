# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# Job hooks, and machines that spoil the jobs they run.
groups:
- name: htcondor-execute-points
  interval: 30s
  rules:
  - record: instance:htcondor_hook_failures:above_zero
    expr: |
      max by (pool, instance, hook, reason) (
        htcondor_hook_failures_total{job="htcondor"} > 0
        or 0 * group by (pool, instance) (htcondor_exporter_info{job="htcondor"})
      )

  - record: machine:htcondor_hook_failures:increase10m
    expr: |
      max by (pool, machine, hook) (
        sum by (pool, instance, hook) (
          max by (pool, instance, hook, reason) (last_over_time(instance:htcondor_hook_failures:above_zero{hook!=""}[10m]))
          - (
            max by (pool, instance, hook, reason) (last_over_time(instance:htcondor_hook_failures:above_zero{hook!=""}[150s] offset 10m))
              <= min by (pool, instance, hook, reason) (min_over_time(instance:htcondor_hook_failures:above_zero{hook!=""}[10m]))
            or 0 * group by (pool, instance, hook, reason) (
              count_over_time(instance:htcondor_hook_failures:above_zero{hook!=""}[10m150s])
              < ignoring (scope, machine, hook, reason) group_left ()
              max without (scope, machine, hook, reason) (count_over_time(instance:htcondor_hook_failures:above_zero{hook=""}[10m150s]))
            )
            or min by (pool, instance, hook, reason) (min_over_time(instance:htcondor_hook_failures:above_zero{hook!=""}[10m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) > 0

  - record: machine:htcondor_hook_misconfigured:max
    expr: |
      max by (pool, machine, hook) (last_over_time(htcondor_hook_misconfigured{job="htcondor"}[150s]) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info)

  # A job's owner can write into StarterLog and ShadowLog. So a page needs a file that is seen to be
  # unusable, a configured hook that runs apart from any job, or jobs that a prepare hook has put on hold.
  - alert: HTCondorHookFailing
    expr: |
      (
        machine:htcondor_hook_failures:increase10m >= 2
        or 0 * (machine:htcondor_hook_misconfigured:max == 1)
      )
      and on (pool, machine) machine:htcondor_key:info
      and on (pool, machine, hook) (
        machine:htcondor_hook_misconfigured:max == 1
        or machine:htcondor_hook_misconfigured:max{hook=~"fetch_work|reply_fetch|translate_job|job_finalize|job_cleanup"}
        or machine:htcondor_hook_misconfigured:max{hook=~".*prepare_job.*"}
          and on (pool) last_over_time(schedd:htcondor_held_jobs:max{reason=~"hook_.*"}[150s]) > 0
      )
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHookFailing", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A job hook keeps failing, or cannot run.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.hook }} hook on {{ $labels.machine }} {{ if $value
        }}has failed {{ $value }} times in 10 minutes{{ else }}names a file that HTCondor cannot run{{ end
        }}.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorhookfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorHookFailing
    expr: |
      (
        machine:htcondor_hook_failures:increase10m >= 2
        or 0 * (machine:htcondor_hook_misconfigured:max == 1)
      )
      unless (
        (
          machine:htcondor_hook_failures:increase10m >= 2
          or 0 * (machine:htcondor_hook_misconfigured:max == 1)
        )
        and on (pool, machine) machine:htcondor_key:info
        and on (pool, machine, hook) (
          machine:htcondor_hook_misconfigured:max == 1
          or machine:htcondor_hook_misconfigured:max{hook=~"fetch_work|reply_fetch|translate_job|job_finalize|job_cleanup"}
          or machine:htcondor_hook_misconfigured:max{hook=~".*prepare_job.*"}
            and on (pool) last_over_time(schedd:htcondor_held_jobs:max{reason=~"hook_.*"}[150s]) > 0
        )
      )
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHookFailing", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHookFailing", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A job hook keeps failing, or cannot run.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.hook }} hook on {{ $labels.machine }} {{ if $value
        }}has failed {{ $value }} times in 10 minutes{{ else }}names a file that HTCondor cannot run{{ end
        }}.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorhookfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorHookFailing
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorHookFailing", alertstate="firing", machine!=""}
        and on (pool, machine, hook) (
          machine:htcondor_hook_misconfigured:max == 1
          or machine:htcondor_hook_misconfigured:max{hook=~"fetch_work|reply_fetch|translate_job|job_finalize|job_cleanup"}
          or machine:htcondor_hook_misconfigured:max{hook=~".*prepare_job.*"}
            and on (pool) last_over_time(schedd:htcondor_held_jobs:max{reason=~"hook_.*"}[150s]) > 0
        )
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: A job hook keeps failing, or cannot run.
      description: >-
        {{ $value }} machines have a job hook that fails.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorhookfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # From /proc, else from the slots' ads, which need no exporter on that machine.
  - record: machine:htcondor_hook_running_seconds:max
    expr: |
      max by (pool, machine, hook) (last_over_time(htcondor_hook_oldest_running_seconds{job="htcondor"}[150s]) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info)
      or label_replace(
        max by (pool, machine) (last_over_time(htcondor_hook_fetch_stalled_seconds{job="htcondor"}[150s])), "hook", "fetch_work", "", ""
      )

  - alert: HTCondorHookHung
    expr: |
      machine:htcondor_hook_running_seconds:max > 120
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHookHung", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A job hook does not return.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.hook }} hook on {{ $labels.machine }} has run for {{
        humanizeDuration $value }}. HTCondor waits for it without end, and logs nothing.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorhookhung"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorHookHung
    expr: |
      machine:htcondor_hook_running_seconds:max > 120
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHookHung", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHookHung", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A job hook does not return.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.hook }} hook on {{ $labels.machine }} has run for {{
        humanizeDuration $value }}. HTCondor waits for it without end, and logs nothing.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorhookhung"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorHookHung
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorHookHung", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: A job hook does not return.
      description: >-
        {{ $value }} machines have a job hook that hangs.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorhookhung"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorCanaryFailing
    expr: |
      min by (pool, machine, mode) (last_over_time(htcondor_canary_success{job="htcondor"}[150s])) == 0
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorCanaryFailing", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A test job fails on a machine.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The last canary on {{ $labels.machine }}, in {{ $labels.mode }}
        mode, failed or lost its output.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorcanaryfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `htcondor_canary_success{pool=%q,machine=%q} == 0` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorCanaryFailing
    expr: |
      min by (pool, machine, mode) (last_over_time(htcondor_canary_success{job="htcondor"}[150s])) == 0
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorCanaryFailing", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorCanaryFailing", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A test job fails on a machine.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The last canary on {{ $labels.machine }}, in {{ $labels.mode }}
        mode, failed or lost its output.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorcanaryfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `htcondor_canary_success{pool=%q,machine=%q} == 0` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorCanaryFailing
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorCanaryFailing", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: A test job fails on a machine.
      description: >-
        {{ $value }} machines fail the canary.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorcanaryfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorMachineBlackHole
    expr: |
      max by (pool, machine) (last_over_time(htcondor_machine_suspect_runs{job="htcondor", symptom=~"failing|interrupted"}[150s]))
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorMachineBlackHole", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: Jobs fail on one machine, and succeed on its peers.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} runs in a row have failed, or could not start, on {{
        $labels.machine }}, while like jobs did well elsewhere.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondormachineblackhole"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `htcondor_machine_suspect_runs{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorMachineBlackHole
    expr: |
      max by (pool, machine) (last_over_time(htcondor_machine_suspect_runs{job="htcondor", symptom=~"failing|interrupted"}[150s]))
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorMachineBlackHole", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorMachineBlackHole", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Jobs fail on one machine, and succeed on its peers.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} runs in a row have failed, or could not start, on {{
        $labels.machine }}, while like jobs did well elsewhere.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondormachineblackhole"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `htcondor_machine_suspect_runs{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorMachineBlackHole
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorMachineBlackHole", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: Jobs fail on one machine, and succeed on its peers.
      description: >-
        {{ $value }} machines fail jobs that succeed elsewhere.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondormachineblackhole"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorMachineEmptyOutput
    expr: |
      max by (pool, machine) (last_over_time(htcondor_machine_suspect_runs{job="htcondor", symptom=~"empty_output"}[150s]))
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorMachineEmptyOutput", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: Jobs succeed with no output on one machine.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} runs in a row have exited 0 with no output on {{
        $labels.machine }}, while like jobs had output elsewhere.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondormachineemptyoutput"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `htcondor_machine_suspect_runs{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorMachineEmptyOutput
    expr: |
      max by (pool, machine) (last_over_time(htcondor_machine_suspect_runs{job="htcondor", symptom=~"empty_output"}[150s]))
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorMachineEmptyOutput", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorMachineEmptyOutput", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Jobs succeed with no output on one machine.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} runs in a row have exited 0 with no output on {{
        $labels.machine }}, while like jobs had output elsewhere.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondormachineemptyoutput"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `htcondor_machine_suspect_runs{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorMachineEmptyOutput
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorMachineEmptyOutput", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: Jobs succeed with no output on one machine.
      description: >-
        {{ $value }} machines lose the output of jobs.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondormachineemptyoutput"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # Such a machine spoils no job, so it is a page only if many are lost together.
  - alert: HTCondorMachineUnfit
    expr: |
      max by (pool, machine, condition) (last_over_time(htcondor_machine_unfit{job="htcondor"}[150s]))
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorMachineUnfit", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 10m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: HTCondor keeps jobs off a machine that is broken or unhealthy.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $labels.machine }} {{ if eq $labels.condition `broken` }}has
        taken broken slots out of service{{ else }}fails its health checks, and takes no jobs{{ end }}.{{
        end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondormachineunfit"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorMachineUnfit
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorMachineUnfit", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: Many machines are broken or unhealthy.
      description: >-
        {{ $value }} machines have broken slots, or fail their health checks.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondormachineunfit"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
