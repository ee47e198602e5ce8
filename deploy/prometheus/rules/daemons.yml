# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# Daemons that hang, vanish or crash.
groups:
- name: htcondor-daemons
  interval: 30s
  rules:
  - record: address:htcondor_other_central_managers_up:count
    expr: |
      sum by (pool) (max_over_time(address:htcondor_central_manager_up:max[90s]))
      - on (pool) group_right max_over_time(address:htcondor_central_manager_up:max[90s])

  - alert: HTCondorCollectorDown
    expr: |
      last_over_time(address:htcondor_central_manager_up:max[150s]) == 0
      unless address:htcondor_other_central_managers_up:count > 0
    for: 1m30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: No collector of the pool answers.
      description: >-
        The collector at {{ $labels.address }} on {{ $labels.machine }} does not answer, and no other does.
        Running jobs go on, but no new job is matched.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorcollectordown"
      dashboard_url: "http://localhost:3000/d/htcondor-central-manager?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorCollectorDown
    expr: |
      last_over_time(address:htcondor_central_manager_up:max[150s]) == 0
      and address:htcondor_other_central_managers_up:count > 0
    for: 1m30s
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: One of the pool's collectors does not answer.
      description: >-
        The collector at {{ $labels.address }} on {{ $labels.machine }} does not answer. Another does.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorcollectordown"
      dashboard_url: "http://localhost:3000/d/htcondor-central-manager?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # Of daemons that no exporter asks directly; the exporter that heard last counts.
  - record: daemon:htcondor_daemon_missed_updates:min
    expr: |
      min by (pool, daemon, name) (last_over_time(htcondor_daemon_missed_updates{job="htcondor"}[150s]))
      unless on (pool, daemon, name) (
        htcondor_daemon_last_heard_timestamp_seconds{job="htcondor"} unless htcondor_daemon_missed_updates{job="htcondor"}
      )

  # A clean shutdown excuses a schedd for a while, and any other daemon for good.
  - record: daemon:htcondor_shut_down:info
    expr: |
      group by (pool, daemon, name, machine) (
        last_over_time(htcondor_daemon_shutdown_timestamp_seconds{job="htcondor"}[150s])
        unless time() - last_over_time(htcondor_daemon_shutdown_timestamp_seconds{job="htcondor", daemon="schedd"}[150s])
          > 900
      )

  - record: daemon:htcondor_silent:info
    expr: |
      group by (pool, daemon, name, machine) (
        last_over_time(daemon:htcondor_daemon_responding:max[150s]) == 0
        or (
          (daemon:htcondor_daemon_missed_updates:min >= 3)
          * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info
          unless on (pool, daemon, name) last_over_time(daemon:htcondor_daemon_responding:max[150s])
        )
      )
      unless on (pool, daemon, name) daemon:htcondor_shut_down:info

  - alert: HTCondorDaemonSilent
    expr: |
      daemon:htcondor_silent:info
      and on (pool, machine) machine:htcondor_key:info
      unless on (pool, daemon) (last_over_time(daemon:htcondor_daemon_responding:max{daemon="negotiator"}[150s]) == 1)
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon has stopped answering.
      description: >-
        The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine }} has not answered a direct query
        for 2 minutes or, where none is sent, has missed 3 updates.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonsilent"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorDaemonSilent
    expr: |
      daemon:htcondor_silent:info
      unless (
        daemon:htcondor_silent:info
        and on (pool, machine) machine:htcondor_key:info
        unless on (pool, daemon) (last_over_time(daemon:htcondor_daemon_responding:max{daemon="negotiator"}[150s]) == 1)
      )
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon has stopped answering.
      description: >-
        The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine }} has not answered a direct query
        for 2 minutes or, where none is sent, has missed 3 updates.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonsilent"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - record: daemon:htcondor_missing:info
    expr: |
      group by (pool, daemon, name, machine) (
        last_over_time(daemon:htcondor_daemon_present:max[150s]) == 0
        or on (pool, daemon, machine) label_replace(label_replace(
          (last_over_time(htcondor_master_up{job="htcondor"}[150s]) == 0) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info,
          "daemon", "master", "", ""), "name", "$1", "machine", "(.*)")
        unless on (pool, machine) daemon:htcondor_shut_down:info
      )

  - alert: HTCondorDaemonMissing
    expr: |
      daemon:htcondor_missing:info
      and on (pool, machine) machine:htcondor_key:info
      unless on (pool, daemon) (last_over_time(daemon:htcondor_daemon_responding:max{daemon="negotiator"}[150s]) == 1)
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon has left the pool without a clean shutdown.
      description: >-
        The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine }} has been gone for 2 minutes:
        its ad has expired or, for a master, its process has ended.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonmissing"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorDaemonMissing
    expr: |
      daemon:htcondor_missing:info
      unless (
        daemon:htcondor_missing:info
        and on (pool, machine) machine:htcondor_key:info
        unless on (pool, daemon) (last_over_time(daemon:htcondor_daemon_responding:max{daemon="negotiator"}[150s]) == 1)
      )
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon has left the pool without a clean shutdown.
      description: >-
        The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine }} has been gone for 2 minutes:
        its ad has expired or, for a master, its process has ended.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonmissing"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # Machines that lose power pass through all of these signs, and stay one page.
  - alert: HTCondorDaemonSilent
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorDaemonSilent|HTCondorDaemonMissing", alertstate="firing", machine!=""}
        or daemon:htcondor_silent:info and on (pool, daemon, name) daemon:htcondor_daemon_missed_updates:min
        or daemon:htcondor_missing:info and on (pool, daemon, name) daemon:htcondor_daemon_present:max == 0
        or ALERTS{alertname=~"HTCondorExporterDown", alertstate="firing", machine!=""}
          and on (pool, machine) daemon:htcondor_daemon_missed_updates:min * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: Many machines have stopped answering.
      description: >-
        {{ $value }} machines are silent or missing, with no clean shutdown.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonsilent"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # A line in MasterLog does not count while /proc shows that the daemon has run all along.
  - record: machine:htcondor_daemon_crashes:increase5m
    expr: |
      max by (pool, machine, daemon) (
        sum by (pool, instance, daemon) (
          max by (pool, instance, daemon, cause) (last_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[5m]))
          - (
            max by (pool, instance, daemon, cause) (last_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[150s] offset 5m))
              <= min by (pool, instance, daemon, cause) (min_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[5m]))
            or 0 * group by (pool, instance, daemon, cause) (
              count_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[5m])
              < ignoring (scope, machine, daemon, cause) group_left ()
              max without (scope, machine, daemon, cause) (count_over_time(htcondor_exporter_info{job="htcondor"}[5m]))
            )
            or min by (pool, instance, daemon, cause) (min_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[5m]))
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
          max by (pool, instance, daemon, cause) (last_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[15m]))
          - (
            max by (pool, instance, daemon, cause) (last_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[150s] offset 15m))
              <= min by (pool, instance, daemon, cause) (min_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[15m]))
            or 0 * group by (pool, instance, daemon, cause) (
              count_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[15m])
              < ignoring (scope, machine, daemon, cause) group_left ()
              max without (scope, machine, daemon, cause) (count_over_time(htcondor_exporter_info{job="htcondor"}[15m]))
            )
            or min by (pool, instance, daemon, cause) (min_over_time(htcondor_daemon_exits_total{job="htcondor", cause!="clean"}[15m]))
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
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon has crashed.
      description: >-
        The {{ $labels.daemon }} on {{ $labels.machine }} has crashed {{ $value }} time(s) in 5 minutes.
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
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon has crashed.
      description: >-
        The {{ $labels.daemon }} on {{ $labels.machine }} has crashed {{ $value }} time(s) in 5 minutes.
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
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon keeps crashing.
      description: >-
        The {{ $labels.daemon }} on {{ $labels.machine }} has crashed {{ $value }} times in 15 minutes.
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
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon keeps crashing.
      description: >-
        The {{ $labels.daemon }} on {{ $labels.machine }} has crashed {{ $value }} times in 15 minutes.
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

  # A user can put such a line into some logs, so it is never a page by itself.
  - alert: HTCondorFatalLogMessage
    expr: |
      max by (pool, machine, log, event) (
        sum by (pool, instance, log, event) (
          max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[10m]))
          - (
            max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[150s] offset 10m))
              <= min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[10m]))
            or 0 * group by (pool, instance, log, event) (
              count_over_time(htcondor_log_events_total{job="htcondor", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[10m])
              < ignoring (scope, machine, log, event) group_left ()
              max without (scope, machine, log, event) (count_over_time(htcondor_exporter_info{job="htcondor"}[10m]))
            )
            or min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", log!~"ShadowLog|StarterLog", event=~"exception|stack_dump|fd_exhausted|fd_safety_limit|queue_write_failed|shadow_log_unwritable|procd_died"}[10m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) > 0
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon has logged a fatal condition.
      description: >-
        {{ $labels.log }} on {{ $labels.machine }} has had {{ $value }} line(s) of the kind {{ $labels.event
        }} in 10 minutes.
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
          max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[10m]))
          - (
            max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[150s] offset 10m))
              <= min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[10m]))
            or 0 * group by (pool, instance, log, event) (
              count_over_time(htcondor_log_events_total{job="htcondor", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[10m])
              < ignoring (scope, machine, log, event) group_left ()
              max without (scope, machine, log, event) (count_over_time(htcondor_exporter_info{job="htcondor"}[10m]))
            )
            or min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", event=~"authentication_failed|outbound_authentication_failed|permission_denied"}[10m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) >= 30
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon keeps refusing commands, or failing to authenticate.
      description: >-
        {{ $labels.log }} on {{ $labels.machine }} has had {{ $value }} failed authentications and denials
        in 10 minutes.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorauthenticationfailing"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"
