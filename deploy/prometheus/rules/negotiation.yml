# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# A negotiator that has stopped, and idle jobs that it never considers.
groups:
- name: htcondor-negotiation
  interval: 30s
  rules:
  # A negotiator may answer nothing during a cycle. The exporter on its host sees the cycle make progress.
  # Without that exporter, a negotiator whose cycles have been long lately gets twice as long again.
  - record: negotiator:htcondor_long_cycle:info
    expr: |
      group by (pool, negotiator) (
        max by (pool, negotiator) (max by (pool, instance, negotiator) (last_over_time(htcondor_negotiator_running_cycle_seconds{job="htcondor"}[150s]))) > 20 < 1800
          and max by (pool, negotiator) (max by (pool, instance, negotiator) (last_over_time(htcondor_negotiator_running_cycle_quiet_seconds{job="htcondor"}[150s]))) < 300
        or time() - last_over_time(pool:htcondor_negotiator_cycle_start_timestamp_seconds:max[150s]) > 60 < 1800
          unless last_over_time(pool:htcondor_negotiator_last_cycle_end_timestamp_seconds:max[150s])
            >= last_over_time(pool:htcondor_negotiator_cycle_start_timestamp_seconds:max[150s])
        or last_over_time(pool:htcondor_negotiator_last_cycle_duration_seconds:max[150s]) > 120
          and time() - last_over_time(pool:htcondor_negotiator_last_cycle_end_timestamp_seconds:max[150s]) < 300
        or time() - last_over_time(pool:htcondor_negotiator_last_cycle_end_timestamp_seconds:max[1h])
          < 300 + 2 * (max_over_time(pool:htcondor_negotiator_last_cycle_duration_seconds:max[1h]) > 60)
          unless max by (pool, negotiator) (max by (pool, instance, negotiator) (last_over_time(htcondor_negotiator_running_cycle_seconds{job="htcondor"}[150s])))
      )

  # It holds on between two long cycles.
  - record: pool:htcondor_long_cycle:info
    expr: |
      group by (pool) (last_over_time(negotiator:htcondor_long_cycle:info[150s]))

  # It is at work, or has just started.
  - record: negotiator:htcondor_negotiating:info
    expr: |
      group by (pool, negotiator) (
        time() - last_over_time(pool:htcondor_negotiator_cycle_start_timestamp_seconds:max[150s]) < 300
        or time() - last_over_time(pool:htcondor_negotiator_last_cycle_end_timestamp_seconds:max[150s]) < 300
        or time() - last_over_time(pool:htcondor_accounting_last_update_timestamp_seconds:max[150s]) < 300
        or last_over_time(negotiator:htcondor_long_cycle:info[150s])
        or label_replace(daemon:htcondor_daemon_responding:max{daemon="negotiator"} == 1, "negotiator", "$1", "name", "(.*)")
          unless on (pool, negotiator) last_over_time(pool:htcondor_negotiator_cycle_start_timestamp_seconds:max[150s])
      )

  - record: pool:htcondor_negotiating:info
    expr: |
      group by (pool) (negotiator:htcondor_negotiating:info)

  - record: negotiator:htcondor_known:info
    expr: |
      group by (pool, negotiator, machine) (label_replace(
        daemon:htcondor_daemon:info{daemon="negotiator"}
        or last_over_time(htcondor_daemon_shutdown_timestamp_seconds{job="htcondor", daemon="negotiator"}[150s]), "negotiator", "$1", "name", "(.*)")
      )

  # Waiting jobs may show a stall before the missing cycles do. Their page then stands for it, but not for
  # ever, since it may be silenced. One that began while the negotiator still worked is about something else,
  # and Alertmanager mutes that of a host that is locked out.
  - record: pool:htcondor_stall_paged_for_jobs:info
    expr: |
      group by (pool) (
        (
          ALERTS{alertname="HTCondorJobsNotNegotiated", alertstate="firing", severity="critical"}
            unless on (pool, schedd) ALERTS{alertname="HTCondorJobsNotNegotiated", severity="critical"}
              offset 360s
          or ALERTS{alertname="HTCondorJobsNotNegotiated", alertstate="firing", severity="critical"}
            and on (pool) pool:htcondor_stall_paged_for_jobs:info
        )
        unless on (pool, machine) group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonNotInPool", alertstate="firing", extent=""})
      )
      unless pool:htcondor_stall_paged_for_jobs:info offset 30m
      unless pool:htcondor_negotiating:info
      unless on (pool) group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorNegotiatorStalled", alertstate="firing", extent=""})

  # Several negotiators may share a pool, and their ads do not say so. But a standby does not run at all, and
  # a central manager that has been replaced does not answer. So each that runs must also work. One that
  # crashed and came back as the standby leaves its old ad in the other collector for up to 30 minutes.
  - alert: HTCondorNegotiatorStalled
    expr: |
      (
        negotiator:htcondor_known:info unless on (pool) pool:htcondor_negotiating:info
        or negotiator:htcondor_known:info
          and on (pool, negotiator) (
            label_replace(last_over_time(daemon:htcondor_daemon_present:max{daemon="negotiator"}[150s]) == 1, "negotiator", "$1", "name", "(.*)")
            or max by (pool, negotiator) (max by (pool, instance, negotiator) (last_over_time(htcondor_negotiator_running_cycle_seconds{job="htcondor"}[150s])))
          )
          unless on (pool, negotiator) negotiator:htcondor_negotiating:info
          unless on (pool, machine) last_over_time(address:htcondor_central_manager_up:max[150s]) == 0
          unless on (pool, negotiator) (
            negotiator:htcondor_known:info
            and on (pool, machine) min_over_time(address:htcondor_central_manager_up:max[30m]) == 0
            unless on (pool, negotiator) (
              label_replace(max_over_time(daemon:htcondor_daemon_responding:max{daemon="negotiator"}[150s]) == 1, "negotiator", "$1", "name", "(.*)")
              or max by (pool, negotiator) (max by (pool, instance, negotiator) (last_over_time(htcondor_negotiator_running_cycle_seconds{job="htcondor"}[150s])))
            )
          )
      )
      and on (pool) max_over_time(address:htcondor_central_manager_up:max[150s]) == 1
      unless on (pool) pool:htcondor_stall_paged_for_jobs:info
      unless on (pool) pool:htcondor_incomplete:info
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorNegotiatorStalled", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A negotiator has stopped matching jobs.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The negotiator {{ $labels.negotiator }} on {{ $labels.machine }}
        has not run a cycle for over 300 seconds. The jobs that it serves start only on slots that their
        owners hold already.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondornegotiatorstalled"
      dashboard_url: "http://localhost:3000/d/htcondor-central-manager?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # A compute entry point routes its jobs to a batch system. It has no negotiator, and no machine of its own.
  - record: pool:htcondor_without_matchmaking:info
    expr: |
      group by (pool) (max_over_time(address:htcondor_central_manager_up:max[150s]) == 1)
      unless on (pool) (negotiator:htcondor_known:info or daemon:htcondor_daemon:info{daemon="startd"})

  # Idle jobs of a schedd that has not sent a negotiator a single request.
  - record: schedd:htcondor_unrequested_jobs:max
    expr: |
      last_over_time(schedd:htcondor_jobs_needing_match:max[150s]) > 0
      and on (pool, schedd)
      max by (pool, schedd) (increase(htcondor_schedd_resource_requests_total{job="htcondor"}[3m])) == 0
      unless on (pool) pool:htcondor_without_matchmaking:info

  # A negotiator did come, so it is the schedd that offered nothing.
  - record: schedd:htcondor_withheld_jobs:max
    expr: |
      schedd:htcondor_unrequested_jobs:max
      and on (pool, schedd) increase(htcondor_schedd_negotiations_total{job="htcondor"}[3m]) > 0

  # With a single group, the root's quota means nothing.
  - record: submitter:htcondor_at_limit:info
    expr: |
      group by (pool, submitter) (
        last_over_time(pool:htcondor_submitter_usage:max[150s]) + 1
          > last_over_time(pool:htcondor_submitter_ceiling:max[150s])
        or last_over_time(pool:htcondor_submitter_usage:max[150s])
          and on (pool, negotiator, group) last_over_time(pool:htcondor_group_usage:max[150s]) + 1
            > last_over_time(pool:htcondor_group_quota:max[150s])
          and on (pool) last_over_time(pool:htcondor_group_quota:max{group!="<none>"}[150s])
      )

  # No state of the pool can explain it: no negotiator works, the schedd may run nothing, or it or all of its
  # submitters are unlisted. A long queue's reasons may be too old to tell the last.
  - record: schedd:htcondor_cut_off_jobs:max
    expr: |
      schedd:htcondor_unrequested_jobs:max and on (pool, schedd) (
        last_over_time(schedd:htcondor_schedd_max_shadows:max[150s]) == 0
        or (
          schedd:htcondor_schedd:info and on (pool) max_over_time(address:htcondor_central_manager_up:max[150s]) == 1 unless on (pool) pool:htcondor_negotiating:info
          unless on (pool) pool:htcondor_incomplete:info
        )
        or (
          schedd:htcondor_schedd:info
          and on (pool) last_over_time(pool:htcondor_machines:max[150s])
          unless on (pool, schedd) label_replace(
            last_over_time(daemon:htcondor_daemon_present:max{daemon="schedd"}[150s]) == 1, "schedd", "$1", "name", "(.*)"
          )
          unless on (pool) pool:htcondor_incomplete:info
        )
        or (
          last_over_time(schedd:htcondor_idle_jobs:max{reason=~"not_negotiated"}[150s]) > 0
          unless on (pool, schedd) last_over_time(schedd:htcondor_idle_jobs:max{reason=~"can_start|machines_busy|.+_limit"}[150s]) > 0
          unless on (pool, schedd) label_replace(
            htcondor_exporter_answer_age_seconds{job="htcondor", source="idle"} > 120, "schedd", "$1", "target", "(.*)"
          )
          unless on (pool) pool:htcondor_long_cycle:info
          unless on (pool) pool:htcondor_incomplete:info
        )
      )

  # Neither a long cycle, a restarted collector, a full pool nor a limit explains it. A schedd that offers
  # nothing for a submitter who has jobs running is holding that user to a limit, which no ad tells.
  - record: schedd:htcondor_overlooked_jobs:max
    expr: |
      schedd:htcondor_unrequested_jobs:max
      and on (pool, schedd) (
        label_replace(last_over_time(schedd:htcondor_submitter_jobs_needing_match:max[150s]), "account", "$1", "submitter", "(.*?)(@[^@]*)?")
        unless on (pool, account) label_replace(submitter:htcondor_at_limit:info, "account", "$1", "submitter", "(.*?)(@[^@]*)?")
        unless on (pool, schedd, submitter) (
          last_over_time(htcondor_submitter_jobs{job="htcondor", status="running"}[150s]) > 0
          and on (pool, schedd) schedd:htcondor_withheld_jobs:max
          unless on (pool, schedd) last_over_time(schedd:htcondor_schedd_shadows:max[150s]) >= 0.95 * last_over_time(schedd:htcondor_schedd_max_shadows:max[150s])
        )
      )
      unless on (pool, schedd) max_over_time(schedd:htcondor_schedd_matchmaking_curbed:max[3m]) == 1
      unless on (pool) pool:htcondor_long_cycle:info
      unless on (pool) pool:htcondor_incomplete:info
      unless on (pool) sum by (pool) (max_over_time(pool:htcondor_slot_cpus:max{state="unclaimed"}[5m])) < 1

  # It is certain if the pool has free CPUs, and no limit can be the reason. The negotiator also skips a
  # submitter or a group whose headroom is smaller than the smallest slot.
  - record: schedd:htcondor_unnegotiated_jobs:max
    expr: |
      schedd:htcondor_cut_off_jobs:max
      or schedd:htcondor_overlooked_jobs:max
        and on (pool) sum by (pool) (max_over_time(pool:htcondor_slot_cpus:max{state="unclaimed"}[5m])) >= 1
        and on (pool, schedd) (
          label_replace(last_over_time(schedd:htcondor_submitter_jobs_needing_match:max[150s]), "account", "$1", "submitter", "(.*?)(@[^@]*)?")
          unless on (pool, account) label_replace(last_over_time(pool:htcondor_submitter_ceiling:max[150s]), "account", "$1", "submitter", "(.*?)(@[^@]*)?")
        )
        unless on (pool, schedd) (schedd:htcondor_withheld_jobs:max or last_over_time(schedd:htcondor_schedd_shadows:max[150s]) >= 0.95 * last_over_time(schedd:htcondor_schedd_max_shadows:max[150s]))
        unless on (pool) (
          last_over_time(pool:htcondor_group_quota:max{group!="<none>"}[150s])
          unless on (pool) last_over_time(pool:htcondor_negotiator_last_cycle_failed_submitters:max[150s]) > 0
        )

  - alert: HTCondorJobsNotNegotiated
    expr: |
      schedd:htcondor_unnegotiated_jobs:max
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorJobsNotNegotiated", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 4m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: Idle jobs are never considered by the negotiator.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} idle job(s) of {{ $labels.schedd }} on {{
        $labels.machine }} need a match, but no negotiator has asked for any of them in over 4 minutes. {{-
        with printf
        `time()-max(last_over_time(pool:htcondor_negotiator_last_cycle_end_timestamp_seconds:max{pool=%q}[1h]))>240`
        $labels.pool | query }} The last cycle ended {{ first . | value | humanizeDuration }} ago, so look
        at the negotiator first.{{ end }}{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorjobsnotnegotiated"
      dashboard_url: "http://localhost:3000/d/htcondor-central-manager?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorJobsNotNegotiated
    expr: |
      schedd:htcondor_overlooked_jobs:max
      unless on (pool, schedd) ALERTS{alertname="HTCondorJobsNotNegotiated", alertstate="firing", severity="critical"}
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorJobsNotNegotiated", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 5m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: Idle jobs are not considered by the negotiator, perhaps for a good reason.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} idle job(s) of {{ $labels.schedd }} on {{
        $labels.machine }} need a match, but no negotiator has asked for any of them in over 5 minutes. A
        limit may explain it.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorjobsnotnegotiated"
      dashboard_url: "http://localhost:3000/d/htcondor-central-manager?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorMatchmakingCurbed
    expr: |
      schedd:htcondor_unrequested_jobs:max and on (pool, schedd) max_over_time(schedd:htcondor_schedd_matchmaking_curbed:max[3m]) == 1
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorMatchmakingCurbed", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 5m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A schedd has stopped asking for slots, to protect itself.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}{{ $value }} idle job(s) of {{ $labels.schedd }} on {{
        $labels.machine }} have not been offered to the negotiator for over 5 minutes, since the schedd's
        CURB_MATCHMAKING is true.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondormatchmakingcurbed"
      dashboard_url: "http://localhost:3000/d/htcondor-access-point?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
