# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# What the exporters cannot see.
groups:
- name: htcondor-exporter
  interval: 30s
  rules:
  # While the collector may yet hear from the machine, or may yet miss it, the verdict waits.
  - alert: HTCondorExporterDown
    expr: |
      (
        max by (pool, instance, machine) ((time() - instance:htcondor_exporter_down:timestamp >= 135) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info)
        unless on (pool, machine) machine:htcondor_excused:info
        unless on (pool, machine) (
          machine:htcondor_cut_off:info and on (pool, machine) (
            machine:htcondor_last_heard_without_exporter:timestamp
            or daemon:htcondor_overdue:info
            or daemon:htcondor_unreported:info
            or daemon:htcondor_daemon_responding:max == 0
            or machine:htcondor_unreachable:info
            or address:htcondor_collector_down:info
            or daemon:htcondor_daemon:info and on (pool) last_over_time(pool:htcondor_without_collector:info[150s])
          )
        )
      )
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorExporterDown", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: An exporter cannot be scraped.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}Prometheus has not reached the exporter at {{ $labels.instance }}
        on {{ $labels.machine }} for {{ humanizeDuration $value }}, and nothing says that its host is
        down.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorexporterdown"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorExporterDown
    expr: |
      (
        max by (pool, instance, machine) ((time() - instance:htcondor_exporter_down:timestamp >= 135) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info)
        unless on (pool, machine) machine:htcondor_excused:info
        unless on (pool, machine) (
          machine:htcondor_cut_off:info and on (pool, machine) (
            machine:htcondor_last_heard_without_exporter:timestamp
            or daemon:htcondor_overdue:info
            or daemon:htcondor_unreported:info
            or daemon:htcondor_daemon_responding:max == 0
            or machine:htcondor_unreachable:info
            or address:htcondor_collector_down:info
            or daemon:htcondor_daemon:info and on (pool) last_over_time(pool:htcondor_without_collector:info[150s])
          )
        )
      )
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorExporterDown", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorExporterDown", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: An exporter cannot be scraped.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}Prometheus has not reached the exporter at {{ $labels.instance }}
        on {{ $labels.machine }} for {{ humanizeDuration $value }}, and nothing says that its host is
        down.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorexporterdown"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorExporterDown
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorExporterDown", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: An exporter cannot be scraped.
      description: >-
        {{ $value }} machines run HTCondor, but their exporters cannot be scraped.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorexporterdown"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorPoolUnwatched
    expr: |
      group by (pool) (up{job="htcondor"} or absent(up{job="htcondor"}))
      unless on (pool) last_over_time(htcondor_exporter_info{job="htcondor", scope="pool"}[150s])
      unless on (pool) last_over_time(pool:htcondor_without_collector:info[150s])
    for: 3m
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: No exporter watches the pool as a whole.
      description: >-
        No exporter has pool scope, so nothing sees the collector, the negotiator or machines that vanish.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorpoolunwatched"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # Sources that fail often or whose answers are too old, and collectors that fail while all sources work.
  - record: instance:htcondor_failing_source:ratio10m
    expr: |
      max by (pool, instance, machine, source, target) ((
        sum by (pool, instance, source, target) (sum_over_time(htcondor_source_up{job="htcondor"}[10m]))
          / sum by (pool, instance, source, target) (count_over_time(htcondor_source_up{job="htcondor"}[10m]))
          < 0.75
          and on (pool, instance, source, target) min_over_time(htcondor_source_up{job="htcondor"}[4m]) == 0
        or label_replace(label_replace(
          last_over_time(htcondor_scrape_collector_success{job="htcondor"}[150s]) == 0
            unless on (pool, instance) min_over_time(htcondor_source_up{job="htcondor"}[4m]) == 0,
          "source", "own_collector", "", ""), "target", "$1", "collector", "(.*)")
        or 0 * max by (pool, instance, source, target) (
          last_over_time(htcondor_exporter_answer_age_seconds{job="htcondor"}[150s])
          > last_over_time(htcondor_exporter_answer_age_limit_seconds{job="htcondor"}[150s])
        )
      ) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info)

  # A daemon that answers nobody has an alert of its own, or was shut down. A source that rests on
  # another one which fails adds nothing. A schedd behind CCB may never be able to call back.
  - alert: HTCondorExporterBlind
    expr: |
      (
        instance:htcondor_failing_source:ratio10m{source!~"collector_probe|child_collector"}
        unless on (pool, source, target) label_replace(label_replace(
          max_over_time(daemon:htcondor_daemon_responding:max[3m]) == 0,
          "source", "$1", "daemon", "(.*)"), "target", "$1", "name", "(.*)")
        unless (
          instance:htcondor_failing_source:ratio10m{source=~"collector|pool"}
          and on (pool) max_over_time(address:htcondor_central_manager_up:max[3m]) == 0
        )
        unless (
          instance:htcondor_failing_source:ratio10m{source=~"idle|custom_schedd"}
          and on (pool, instance, target) min_over_time(htcondor_source_up{job="htcondor", source="schedd"}[4m]) == 0
        )
        unless (
          instance:htcondor_failing_source:ratio10m{source=~"idle|custom_pool"}
          and on (pool, instance) min_over_time(htcondor_source_up{job="htcondor", source="pool"}[4m]) == 0
        )
        unless on (pool, instance, target) last_over_time(htcondor_exporter_answer_missing{job="htcondor", reason="behind_ccb"}[150s])
        unless on (pool, machine) machine:htcondor_excused:info
        unless on (pool, source, target) label_replace(label_replace(
          daemon:htcondor_shut_down:info, "source", "$1", "daemon", "(.*)"), "target", "$1", "name", "(.*)")
      )
      and on (pool, machine) machine:htcondor_key:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorExporterBlind", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 5m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: An exporter cannot read one of its sources.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The exporter on {{ $labels.machine }} has {{ if eq $value 0.0 }}no
        recent answer from {{ $labels.source }} {{ $labels.target }}. {{- else }}read {{ $labels.source }}
        {{ $labels.target }} in only {{ humanizePercentage $value }} of its tries in 10 minutes.{{ end }}
        Alerts that rest on it may not fire.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorexporterblind"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorExporterBlind
    expr: |
      (
        instance:htcondor_failing_source:ratio10m{source!~"collector_probe|child_collector"}
        unless on (pool, source, target) label_replace(label_replace(
          max_over_time(daemon:htcondor_daemon_responding:max[3m]) == 0,
          "source", "$1", "daemon", "(.*)"), "target", "$1", "name", "(.*)")
        unless (
          instance:htcondor_failing_source:ratio10m{source=~"collector|pool"}
          and on (pool) max_over_time(address:htcondor_central_manager_up:max[3m]) == 0
        )
        unless (
          instance:htcondor_failing_source:ratio10m{source=~"idle|custom_schedd"}
          and on (pool, instance, target) min_over_time(htcondor_source_up{job="htcondor", source="schedd"}[4m]) == 0
        )
        unless (
          instance:htcondor_failing_source:ratio10m{source=~"idle|custom_pool"}
          and on (pool, instance) min_over_time(htcondor_source_up{job="htcondor", source="pool"}[4m]) == 0
        )
        unless on (pool, instance, target) last_over_time(htcondor_exporter_answer_missing{job="htcondor", reason="behind_ccb"}[150s])
        unless on (pool, machine) machine:htcondor_excused:info
        unless on (pool, source, target) label_replace(label_replace(
          daemon:htcondor_shut_down:info, "source", "$1", "daemon", "(.*)"), "target", "$1", "name", "(.*)")
      )
      unless on (pool, machine) machine:htcondor_key:info
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorExporterBlind", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorExporterBlind", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 5m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: An exporter cannot read one of its sources.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The exporter on {{ $labels.machine }} has {{ if eq $value 0.0 }}no
        recent answer from {{ $labels.source }} {{ $labels.target }}. {{- else }}read {{ $labels.source }}
        {{ $labels.target }} in only {{ humanizePercentage $value }} of its tries in 10 minutes.{{ end }}
        Alerts that rest on it may not fire.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorexporterblind"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorExporterBlind
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorExporterBlind", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: An exporter cannot read one of its sources.
      description: >-
        {{ $value }} machines have an exporter that cannot read one of its sources.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorexporterblind"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
