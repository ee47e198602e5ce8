# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# Daemons that crash, or log what is likely to end in a crash or a lockout.
groups:
- name: htcondor-crashes
  interval: 30s
  rules:
  - record: instance:htcondor_daemon_exits:above_zero
    expr: |
      max by (pool, instance, daemon, cause) (
        htcondor_daemon_exits_total{job="htcondor", cause!="clean"} > 0
        or 0 * group by (pool, instance) (htcondor_exporter_info{job="htcondor"})
      )

  # A line in MasterLog does not count while /proc shows that the daemon has run all along.
  - record: machine:htcondor_daemon_crashes:increase5m
    expr: |
      max by (pool, machine, daemon) (
        sum by (pool, instance, daemon) (
          max by (pool, instance, daemon, cause) (last_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[5m]))
          - (
            max by (pool, instance, daemon, cause) (last_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[150s] offset 5m))
              <= min by (pool, instance, daemon, cause) (min_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[5m]))
            or 0 * group by (pool, instance, daemon, cause) (
              count_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[5m150s])
              < ignoring (scope, machine, daemon, cause) group_left ()
              max without (scope, machine, daemon, cause) (count_over_time(instance:htcondor_daemon_exits:above_zero{daemon=""}[5m150s]))
            )
            or min by (pool, instance, daemon, cause) (min_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[5m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) > 0
      unless on (pool, machine, daemon) (
        time() - max by (pool, instance, daemon) (htcondor_process_start_time_seconds{job="htcondor"}) > 360
      ) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info

  - record: machine:htcondor_daemon_crashes:increase15m
    expr: |
      max by (pool, machine, daemon) (
        sum by (pool, instance, daemon) (
          max by (pool, instance, daemon, cause) (last_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[15m]))
          - (
            max by (pool, instance, daemon, cause) (last_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[150s] offset 15m))
              <= min by (pool, instance, daemon, cause) (min_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[15m]))
            or 0 * group by (pool, instance, daemon, cause) (
              count_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[15m150s])
              < ignoring (scope, machine, daemon, cause) group_left ()
              max without (scope, machine, daemon, cause) (count_over_time(instance:htcondor_daemon_exits:above_zero{daemon=""}[15m150s]))
            )
            or min by (pool, instance, daemon, cause) (min_over_time(instance:htcondor_daemon_exits:above_zero{daemon!=""}[15m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) > 0
      unless on (pool, machine, daemon) (
        time() - max by (pool, instance, daemon) (htcondor_process_start_time_seconds{job="htcondor"}) > 960
      ) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info

  - alert: HTCondorDaemonCrashed
    expr: |
      machine:htcondor_daemon_crashes:increase5m
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonCrashed", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon has crashed.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} on {{ $labels.machine }} has crashed {{
        $value }} time(s) in 5 minutes.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemoncrashed"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorDaemonCrashed
    expr: |
      machine:htcondor_daemon_crashes:increase5m
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonCrashed", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonCrashed", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon has crashed.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} on {{ $labels.machine }} has crashed {{
        $value }} time(s) in 5 minutes.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemoncrashed"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorDaemonCrashed
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorDaemonCrashed", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: A daemon has crashed.
      description: >-
        {{ $value }} machines have had a daemon crash.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemoncrashed"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorDaemonCrashLooping
    expr: |
      machine:htcondor_daemon_crashes:increase15m >= 3
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonCrashLooping", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon keeps crashing.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} on {{ $labels.machine }} has crashed {{
        $value }} times in 15 minutes.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemoncrashlooping"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorDaemonCrashLooping
    expr: |
      machine:htcondor_daemon_crashes:increase15m >= 3
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonCrashLooping", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonCrashLooping", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon keeps crashing.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} on {{ $labels.machine }} has crashed {{
        $value }} times in 15 minutes.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemoncrashlooping"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorDaemonCrashLooping
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorDaemonCrashLooping", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: A daemon keeps crashing.
      description: >-
        {{ $value }} machines have a daemon that keeps crashing.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemoncrashlooping"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - record: instance:htcondor_log_events:above_zero
    expr: |
      max by (pool, instance, log, event) (
        htcondor_log_events_total{job="htcondor", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died|authentication_failed|outbound_authentication_failed|permission_denied"} > 0
        or 0 * group by (pool, instance) (htcondor_exporter_info{job="htcondor"})
      )

  # A user can put such a line into some logs, so it is never a page by itself.
  - alert: HTCondorFatalLogMessage
    expr: |
      max by (pool, machine, log, event) (
        sum by (pool, instance, log, event) (
          max by (pool, instance, log, event) (last_over_time(instance:htcondor_log_events:above_zero{log!="", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[10m]))
          - (
            max by (pool, instance, log, event) (last_over_time(instance:htcondor_log_events:above_zero{log!="", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[150s] offset 10m))
              <= min by (pool, instance, log, event) (min_over_time(instance:htcondor_log_events:above_zero{log!="", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[10m]))
            or 0 * group by (pool, instance, log, event) (
              count_over_time(instance:htcondor_log_events:above_zero{log!="", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[10m150s])
              < ignoring (scope, machine, log, event) group_left ()
              max without (scope, machine, log, event) (count_over_time(instance:htcondor_log_events:above_zero{log=""}[10m150s]))
            )
            or min by (pool, instance, log, event) (min_over_time(instance:htcondor_log_events:above_zero{log!="", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[10m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) > 0
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorFatalLogMessage", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon has logged a fatal condition.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $labels.log }} on {{ $labels.machine }} has had {{ $value }}
        line(s) of the kind {{ $labels.event }} in 10 minutes.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorfatallogmessage"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorAuthenticationFailing
    expr: |
      max by (pool, machine, log) (
        sum by (pool, instance, log) (
          max by (pool, instance, log, event) (last_over_time(instance:htcondor_log_events:above_zero{log!="", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[10m]))
          - (
            max by (pool, instance, log, event) (last_over_time(instance:htcondor_log_events:above_zero{log!="", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[150s] offset 10m))
              <= min by (pool, instance, log, event) (min_over_time(instance:htcondor_log_events:above_zero{log!="", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[10m]))
            or 0 * group by (pool, instance, log, event) (
              count_over_time(instance:htcondor_log_events:above_zero{log!="", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[10m150s])
              < ignoring (scope, machine, log, event) group_left ()
              max without (scope, machine, log, event) (count_over_time(instance:htcondor_log_events:above_zero{log=""}[10m150s]))
            )
            or min by (pool, instance, log, event) (min_over_time(instance:htcondor_log_events:above_zero{log!="", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[10m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) >= 30
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorAuthenticationFailing", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon keeps refusing commands, or failing to authenticate.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $labels.log }} on {{ $labels.machine }} has had {{ $value }}
        failed authentications and denials in 10 minutes.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorauthenticationfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"
