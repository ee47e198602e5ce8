# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# What in a site's Prometheus keeps the other rules from working, and where the alerts' runbooks are.
groups:
- name: htcondor-prometheus
  interval: 30s
  rules:
  # One exporter that is up, since an alert's own may not be. People can more often reach a server than a worker.
  - record: instance:htcondor_runbooks:info
    expr: |
      topk(1,
        group by (instance) (htcondor_exporter_info{job="htcondor", scope="pool"})
        or on () group by (instance) (htcondor_schedd_up{job="htcondor"})
        or on () group by (instance) (htcondor_exporter_info{job="htcondor"})
      )

  # Prometheus renames a scraped label to exported_NAME where the target has a label of that name.
  - record: label:htcondor_overwritten:info
    expr: |
      label_replace(group by (pool) ({job="htcondor", exported_activity!=""}), "label", "activity", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_address!=""}), "label", "address", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_age!=""}), "label", "age", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_attribute!=""}), "label", "attribute", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_cause!=""}), "label", "cause", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_collector!=""}), "label", "collector", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_command!=""}), "label", "command", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_condition!=""}), "label", "condition", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_daemon!=""}), "label", "daemon", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_detail!=""}), "label", "detail", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_direction!=""}), "label", "direction", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_directory!=""}), "label", "directory", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_endpoint!=""}), "label", "endpoint", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_event!=""}), "label", "event", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_group!=""}), "label", "group", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_handler!=""}), "label", "handler", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_hook!=""}), "label", "hook", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_label!=""}), "label", "label", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_level!=""}), "label", "level", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_limit!=""}), "label", "limit", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_local_name!=""}), "label", "local_name", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_log!=""}), "label", "log", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_machine!=""}), "label", "machine", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_metric!=""}), "label", "metric", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_mode!=""}), "label", "mode", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_model!=""}), "label", "model", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_name!=""}), "label", "name", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_negotiator!=""}), "label", "negotiator", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_operation!=""}), "label", "operation", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_outcome!=""}), "label", "outcome", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_parent!=""}), "label", "parent", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_phase!=""}), "label", "phase", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_protocol!=""}), "label", "protocol", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_python_version!=""}), "label", "python_version", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_query!=""}), "label", "query", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_reason!=""}), "label", "reason", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_resource!=""}), "label", "resource", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_result!=""}), "label", "result", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_schedd!=""}), "label", "schedd", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_scope!=""}), "label", "scope", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_signal!=""}), "label", "signal", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_slot_type!=""}), "label", "slot_type", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_source!=""}), "label", "source", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_standing!=""}), "label", "standing", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_state!=""}), "label", "state", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_status!=""}), "label", "status", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_submitter!=""}), "label", "submitter", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_surplus!=""}), "label", "surplus", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_symptom!=""}), "label", "symptom", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_target!=""}), "label", "target", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_timer!=""}), "label", "timer", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_use!=""}), "label", "use", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_user!=""}), "label", "user", "", "")
      or label_replace(group by (pool) ({job="htcondor", exported_version!=""}), "label", "version", "", "")

  - alert: HTCondorTargetLabelCollides
    expr: |
      last_over_time(label:htcondor_overwritten:info[150s])
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorTargetLabelCollides", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A target label overwrites one of the exporter's labels.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}Prometheus gives the exporters' targets the label {{ $labels.label
        }}, which their metrics have too. Totals and alerts that use it are wrong until the target label is
        renamed or dropped.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondortargetlabelcollides"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # These two need Prometheus to scrape itself. It names a group FILE;NAME.
  - alert: HTCondorRuleFailing
    expr: |
      max by (pool, instance, rule_group) (label_replace(
        increase(max by (pool, instance, rule_group) (prometheus_rule_evaluation_failures_total{rule_group=~".*;htcondor-.+"})[3m:30s]) > 0,
        "rule_group", "$1", "rule_group", ".*;(.+)"
      ))
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorRuleFailing", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 4m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: Prometheus cannot evaluate one of the HTCondor rules.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}A rule of the group {{ $labels.rule_group }} keeps failing in the
        Prometheus at {{ $labels.instance }}. Alerts that rest on it cannot fire.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorrulefailing"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorRulesSlow
    expr: |
      max by (pool, instance, rule_group) (label_replace(
        increase(max by (pool, instance, rule_group) (prometheus_rule_group_iterations_missed_total{rule_group=~".*;htcondor-.+"})[5m:30s]) > 0,
        "rule_group", "$1", "rule_group", ".*;(.+)"
      ))
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorRulesSlow", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 6m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Prometheus cannot keep up with the HTCondor rules.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The group {{ $labels.rule_group }} takes longer than its interval
        in the Prometheus at {{ $labels.instance }}. Alerts come late, and the recorded hours are too low.{{
        end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorrulesslow"
      dashboard_url: "http://localhost:3000/d/htcondor-exporter?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
