# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# Hosts that run out of descriptors, disk, log space or query workers.
groups:
- name: htcondor-resources
  interval: 30s
  rules:
  - record: machine:htcondor_open_fds:ratio
    expr: |
      max by (pool, machine, daemon) (
        htcondor_process_open_fds{job="htcondor"} / htcondor_process_max_fds{job="htcondor"}
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      )

  - alert: HTCondorFileDescriptorsHigh
    expr: |
      last_over_time(machine:htcondor_open_fds:ratio[150s]) > 0.7
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorFileDescriptorsHigh", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon is running out of file descriptors.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} on {{ $labels.machine }} has {{
        humanizePercentage $value }} of its file descriptors open. At 80% it silently stops taking on
        work.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorfiledescriptorshigh"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorFileDescriptorsHigh
    expr: |
      last_over_time(machine:htcondor_open_fds:ratio[150s]) > 0.7
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorFileDescriptorsHigh", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorFileDescriptorsHigh", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon is running out of file descriptors.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} on {{ $labels.machine }} has {{
        humanizePercentage $value }} of its file descriptors open. At 80% it silently stops taking on
        work.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorfiledescriptorshigh"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorFileDescriptorsHigh
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorFileDescriptorsHigh", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: A daemon is running out of file descriptors.
      description: >-
        {{ $value }} machines have a daemon that is short of file descriptors.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorfiledescriptorshigh"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # The free bytes of a disk that is nearly full, or soon will be. Jobs fill EXECUTE in bursts, by design.
  - record: machine:htcondor_filling_directory_free_bytes:min
    expr: |
      min by (pool, machine, directory) ((
        last_over_time(htcondor_directory_free_bytes{job="htcondor"}[150s]) < 10000000000
          < last_over_time(htcondor_directory_size_bytes{job="htcondor"}[150s]) * 0.05
        or last_over_time(htcondor_directory_free_bytes{job="htcondor"}[150s])
          and last_over_time(htcondor_directory_free_inodes{job="htcondor"}[150s]) < 1000
        or last_over_time(htcondor_directory_free_bytes{job="htcondor"}[150s])
          < last_over_time(htcondor_directory_size_bytes{job="htcondor"}[150s]) * 0.25
          and predict_linear(htcondor_directory_free_bytes{job="htcondor", directory!="execute"}[15m], 3600) < 0
      ) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info)

  - alert: HTCondorDiskFilling
    expr: |
      machine:htcondor_filling_directory_free_bytes:min
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDiskFilling", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A disk that HTCondor writes to is nearly full.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The file system under the {{ $labels.directory }} directory of {{
        $labels.machine }} is running out of room or of inodes: {{ humanize1024 $value }}B are free.{{ end
        }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordiskfilling"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorDiskFilling
    expr: |
      machine:htcondor_filling_directory_free_bytes:min
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDiskFilling", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDiskFilling", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A disk that HTCondor writes to is nearly full.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The file system under the {{ $labels.directory }} directory of {{
        $labels.machine }} is running out of room or of inodes: {{ humanize1024 $value }}B are free.{{ end
        }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordiskfilling"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorDiskFilling
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorDiskFilling", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: A disk that HTCondor writes to is nearly full.
      description: >-
        {{ $value }} machines have a disk that is nearly full.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordiskfilling"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - record: machine:htcondor_log_rotations:increase3m
    expr: |
      max by (pool, machine, log) (
        sum by (pool, instance, log) (
          max by (pool, instance, log) (last_over_time(htcondor_log_rotations_total{job="htcondor", log=~".+Log", log!~"EventLog|StarterLog|MatchLog"}[3m]))
          - (
            max by (pool, instance, log) (last_over_time(htcondor_log_rotations_total{job="htcondor", log=~".+Log", log!~"EventLog|StarterLog|MatchLog"}[150s] offset 3m))
              <= min by (pool, instance, log) (min_over_time(htcondor_log_rotations_total{job="htcondor", log=~".+Log", log!~"EventLog|StarterLog|MatchLog"}[3m]))
            or 0 * group by (pool, instance, log) (
              count_over_time(htcondor_log_rotations_total{job="htcondor", log=~".+Log", log!~"EventLog|StarterLog|MatchLog"}[3m])
              < ignoring (scope, machine, log) group_left ()
              max without (scope, machine, log) (count_over_time(htcondor_exporter_info{job="htcondor"}[3m]))
            )
            or min by (pool, instance, log) (min_over_time(htcondor_log_rotations_total{job="htcondor", log=~".+Log", log!~"EventLog|StarterLog|MatchLog"}[3m]))
          )
        )
        * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
      ) > 0

  - alert: HTCondorLogRotationStorm
    expr: |
      machine:htcondor_log_rotations:increase3m >= 10
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorLogRotationStorm", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A log rotates every few seconds.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $labels.log }} on {{ $labels.machine }} has rotated {{ $value }}
        times in 3 minutes, so it no longer shows what went wrong.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorlogrotationstorm"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorLogRotationStorm
    expr: |
      machine:htcondor_log_rotations:increase3m >= 10
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorLogRotationStorm", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorLogRotationStorm", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A log rotates every few seconds.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $labels.log }} on {{ $labels.machine }} has rotated {{ $value }}
        times in 3 minutes, so it no longer shows what went wrong.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorlogrotationstorm"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorLogRotationStorm
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorLogRotationStorm", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: A log rotates every few seconds.
      description: >-
        {{ $value }} machines have a log that rotates every few seconds.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorlogrotationstorm"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorWorkersExhausted
    expr: |
      max by (pool, machine, daemon) ((
        last_over_time(htcondor_active_workers{job="htcondor"}[150s])
          >= (last_over_time(htcondor_max_workers{job="htcondor"}[150s]) > 0)
      ) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info)
      or label_replace(
        max by (pool, machine) (
          sum by (pool, instance) (
            max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", log="SchedLog", event=~"worker_limit|query_dropped"}[5m]))
            - (
              max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", log="SchedLog", event=~"worker_limit|query_dropped"}[150s] offset 5m))
                <= min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", log="SchedLog", event=~"worker_limit|query_dropped"}[5m]))
              or 0 * group by (pool, instance, log, event) (
                count_over_time(htcondor_log_events_total{job="htcondor", log="SchedLog", event=~"worker_limit|query_dropped"}[5m])
                < ignoring (scope, machine, log, event) group_left ()
                max without (scope, machine, log, event) (count_over_time(htcondor_exporter_info{job="htcondor"}[5m]))
              )
              or min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", log="SchedLog", event=~"worker_limit|query_dropped"}[5m]))
            )
          )
          * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
        ) >= 10,
        "daemon", "schedd", "", ""
      )
      or label_replace(
        max by (pool, machine) (
          sum by (pool, instance) (
            max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", log="CollectorLog", event=~"worker_limit|query_dropped"}[5m]))
            - (
              max by (pool, instance, log, event) (last_over_time(htcondor_log_events_total{job="htcondor", log="CollectorLog", event=~"worker_limit|query_dropped"}[150s] offset 5m))
                <= min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", log="CollectorLog", event=~"worker_limit|query_dropped"}[5m]))
              or 0 * group by (pool, instance, log, event) (
                count_over_time(htcondor_log_events_total{job="htcondor", log="CollectorLog", event=~"worker_limit|query_dropped"}[5m])
                < ignoring (scope, machine, log, event) group_left ()
                max without (scope, machine, log, event) (count_over_time(htcondor_exporter_info{job="htcondor"}[5m]))
              )
              or min by (pool, instance, log, event) (min_over_time(htcondor_log_events_total{job="htcondor", log="CollectorLog", event=~"worker_limit|query_dropped"}[5m]))
            )
          )
          * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
        ) >= 10,
        "daemon", "collector", "", ""
      )
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorWorkersExhausted", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 3m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon has no query worker to spare.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} on {{ $labels.machine }} has had all of
        its query workers busy for 3 minutes, or has turned queries away: {{ $value }} workers, or queries
        in 5 minutes.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorworkersexhausted"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
