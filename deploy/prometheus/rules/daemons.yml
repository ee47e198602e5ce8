# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# Hosts and daemons that hang, vanish or are locked out, judged by three witnesses: the collector, the host's
# own exporter, and Prometheus's scrape. These rules are one group, so that all see the same moment.
groups:
- name: htcondor-daemons
  interval: 30s
  rules:
  # The exporter on its own host counts. It is recorded here, since another group would delay a page by 30 s.
  - record: daemon:htcondor_daemon_responding:max
    expr: |
      max by (pool, daemon, name, machine) (
        htcondor_daemon_responding{job="htcondor"} * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info
        and on (pool, instance, machine) instance:htcondor_exporter:info
        or on (pool, daemon, name)
        htcondor_daemon_responding{job="htcondor"} * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info
      )

  # When Prometheus first failed to scrape an exporter that is still down.
  - record: instance:htcondor_exporter_down:timestamp
    expr: |
      max by (pool, instance) (instance:htcondor_exporter_down:timestamp and on (pool, instance) max by (pool, instance) (up{job="htcondor"}) == 0)
      or max by (pool, instance) (timestamp(up{job="htcondor"})) and max by (pool, instance) (up{job="htcondor"}) == 0

  # The same of a machine, from the second failed scrape on.
  - record: machine:htcondor_exporter_down:timestamp
    expr: |
      max by (pool, machine) (instance:htcondor_exporter_down:timestamp * on (pool, instance) group_left (machine) instance:htcondor_exporter:info) <= time() - 60
      unless on (pool, machine) (instance:htcondor_exporter:info unless on (pool, instance) instance:htcondor_exporter_down:timestamp)

  # The collector is owed an update, or has dropped the ad.
  - record: daemon:htcondor_overdue:info
    expr: |
      group by (pool, daemon, name, machine) (
        group by (pool, daemon, name) (last_over_time(htcondor_daemon_update_overdue_seconds{job="htcondor"}[150s])) * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info
        or last_over_time(daemon:htcondor_daemon_present:max[150s]) == 0
      )

  # Of daemons that no exporter asks directly; the exporter that heard last counts.
  - record: daemon:htcondor_daemon_missed_updates:min
    expr: |
      min by (pool, daemon, name) (last_over_time(htcondor_daemon_missed_updates{job="htcondor"}[150s]))
      unless on (pool, daemon, name) (
        htcondor_daemon_last_heard_timestamp_seconds{job="htcondor"} unless htcondor_daemon_missed_updates{job="htcondor"}
      )

  - record: daemon:htcondor_unreported:info
    expr: |
      group by (pool, daemon, name) (last_over_time(htcondor_daemon_unreported{job="htcondor"}[150s])) * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info

  # Of the machines whose exporter is down: when the collector last heard from one that owes it no update.
  - record: machine:htcondor_last_heard_without_exporter:timestamp
    expr: |
      max by (pool, machine) (
        max by (pool, daemon, name) (last_over_time(htcondor_daemon_last_heard_timestamp_seconds{job="htcondor", daemon!="collector"}[150s]))
        * on (pool, daemon, name) group_left (machine)
        (daemon:htcondor_daemon:info and on (pool, machine) machine:htcondor_exporter_down:timestamp)
        unless on (pool, daemon, name) daemon:htcondor_overdue:info
      )

  # The exporter alone is down: HTCondor on its machine has given a sign of life since.
  - record: machine:htcondor_alive_without_exporter:info
    expr: |
      group by (pool, machine) (
        machine:htcondor_last_heard_without_exporter:timestamp > machine:htcondor_exporter_down:timestamp + 5
        or (daemon:htcondor_daemon_responding:max == 1 or address:htcondor_central_manager_up:max == 1)
          and on (pool, machine) machine:htcondor_exporter_down:timestamp
      )

  - record: machine:htcondor_retired:info
    expr: |
      group by (pool, machine) (
        last_over_time(htcondor_machine_retired_timestamp_seconds{job="htcondor"}[150s])
        or machine:htcondor_retired:info and on (pool) last_over_time(pool:htcondor_out_of_sight:info[150s])
      )

  # When a daemon logged its own clean exit, or its machine began to shut down. That stands while it is off.
  - record: daemon:htcondor_logged_stop:timestamp
    expr: |
      max by (pool, daemon, machine) (
        max by (pool, instance, daemon) (htcondor_daemon_stopped_timestamp_seconds{job="htcondor"}) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info
        or on (pool, daemon, machine) label_replace(
          max by (pool, instance) (htcondor_exporter_host_shutdown_timestamp_seconds{job="htcondor"}) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info,
          "daemon", "master", "", ""
        )
        or daemon:htcondor_logged_stop:timestamp
          and on (pool, machine) (instance:htcondor_exporter_down:timestamp * on (pool, instance) group_left (machine) instance:htcondor_exporter:info)
          unless on (pool, machine) machine:htcondor_alive_without_exporter:info
      )

  # When a daemon was shut down in order, by its log or by the withdrawal of its ad. A withdrawal can be lost,
  # so a master's holds for the daemons on its machine too.
  - record: daemon:htcondor_withdrawn:timestamp
    expr: |
      min by (pool, daemon, name, machine) (
        last_over_time(htcondor_daemon_shutdown_timestamp_seconds{job="htcondor"}[150s])
        or daemon:htcondor_withdrawn:timestamp and on (pool) last_over_time(pool:htcondor_out_of_sight:info[150s])
      )

  - record: daemon:htcondor_stopped:timestamp
    expr: |
      min by (pool, daemon, name, machine) (
        daemon:htcondor_withdrawn:timestamp
        or label_replace(daemon:htcondor_logged_stop:timestamp{daemon="master"}, "name", "$1", "machine", "(.*)")
        or daemon:htcondor_daemon:info * on (pool, daemon, machine) group_left daemon:htcondor_logged_stop:timestamp
        or daemon:htcondor_daemon:info{daemon!="collector"} * on (pool, machine) group_left min by (pool, machine) (
          daemon:htcondor_withdrawn:timestamp{daemon="master", name!~".*@.*"}
          or daemon:htcondor_logged_stop:timestamp{daemon="master"}
        )
      )
      unless on (pool, machine) machine:htcondor_retired:info

  # Daemons whose absence is no fault. HTCondorDowntimeOverrun judges how long a stop may last.
  - record: daemon:htcondor_shut_down:info
    expr: |
      group by (pool, daemon, name, machine) (
        daemon:htcondor_stopped:timestamp
        or daemon:htcondor_daemon:info and on (pool, machine) machine:htcondor_retired:info
      )

  # Machines that may be off: all but the master, whose withdrawal may be lost, is shut down.
  - record: machine:htcondor_excused:info
    expr: |
      group by (pool, machine) (
        daemon:htcondor_shut_down:info unless on (pool, machine) (
          daemon:htcondor_daemon:info{daemon!="master"} unless daemon:htcondor_shut_down:info
        )
        or machine:htcondor_retired:info
      )

  # Machines that should be running, and that no exporter sees. Their open alerts stay open.
  - record: machine:htcondor_out_of_sight:info
    expr: |
      group by (pool, machine) (
        machine:htcondor_exporter_down:timestamp
        or daemon:htcondor_daemon:info and on (pool) pool:htcondor_out_of_sight:info
          unless on (pool, machine) (instance:htcondor_exporter:info unless on (pool, instance) instance:htcondor_exporter_down:timestamp)
      )
      unless on (pool, machine) machine:htcondor_excused:info

  # A probe that has never had an answer, as behind a firewall, is no witness.
  - record: instance:htcondor_proven_probe:info
    expr: |
      group by (pool, instance, source, target) (
        htcondor_source_up{job="htcondor", source=~"collector_probe|child_collector"} == 1
        or instance:htcondor_proven_probe:info and on (pool, instance, source, target) last_over_time(htcondor_source_up{job="htcondor", source=~"collector_probe|child_collector"}[150s])
      )

  - record: address:htcondor_central_manager:info
    expr: |
      topk by (pool, address) (1, group by (pool, address, machine) (
        last_over_time(address:htcondor_central_manager_up:max[150s])
        or on (pool, address) address:htcondor_central_manager:info and on (pool) last_over_time(pool:htcondor_out_of_sight:info[150s])
      ))

  # By the exporters with pool scope. While those are down, by the access points' exporters or by its shutdown.
  - record: address:htcondor_collector_answers:max
    expr: |
      address:htcondor_central_manager_up:max
      or on (pool, address) address:htcondor_central_manager:info * on (pool) group_left max by (pool) (
        htcondor_source_up{job="htcondor", source="collector_probe"}
        and on (pool, instance, source, target) instance:htcondor_proven_probe:info
      )
      or on (pool, address) (
        0 * address:htcondor_central_manager:info
        and on (pool, machine) daemon:htcondor_logged_stop:timestamp{daemon="master"}
      )

  - record: address:htcondor_other_central_managers_up:count
    expr: |
      sum by (pool) (max_over_time(address:htcondor_collector_answers:max[90s]))
      - on (pool) group_right max_over_time(address:htcondor_collector_answers:max[90s])

  - record: address:htcondor_collector_down:info
    expr: |
      group by (pool, address, machine) (
        last_over_time(address:htcondor_collector_answers:max[150s]) == 0
        or address:htcondor_collector_down:info and address:htcondor_central_manager:info
          unless address:htcondor_collector_answers:max
      )

  - alert: HTCondorCollectorDown
    expr: |
      address:htcondor_collector_down:info
      unless address:htcondor_other_central_managers_up:count > 0
      unless on (pool, machine) time() - daemon:htcondor_stopped:timestamp{daemon="master"} < 900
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

  # The exporter stops asking a child collector once its ad has expired, which does not mend it.
  - record: address:htcondor_child_collector_down:info
    expr: |
      group by (pool, address, machine) (label_replace(
        daemon:htcondor_daemon:info{daemon="collector"}
        and on (pool, name) label_replace(
          max by (pool, target) (
            max by (pool, instance, source, target) (last_over_time(htcondor_source_up{job="htcondor", source="child_collector"}[150s]))
            and on (pool, instance, source, target) instance:htcondor_proven_probe:info
          ) == 0
          or label_replace(group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorCollectorDown", alertstate="firing", extent=""}), "target", "$1", "address", "(.*)")
            unless on (pool, target) max by (pool, instance, source, target) (last_over_time(htcondor_source_up{job="htcondor", source="child_collector"}[150s])) == 1,
          "name", "$1", "target", "(.*)"
        ),
        "address", "$1", "name", "(.*)"
      ))
      unless on (pool, machine) (address:htcondor_collector_down:info unless max_over_time(address:htcondor_collector_answers:max[90s]) > 0)

  - alert: HTCondorCollectorDown
    expr: |
      (
        address:htcondor_collector_down:info and address:htcondor_other_central_managers_up:count > 0
        or address:htcondor_child_collector_down:info
      )
      unless on (pool, machine) time() - daemon:htcondor_stopped:timestamp{daemon="master"} < 900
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

  - record: pool:htcondor_without_collector:info
    expr: |
      max by (pool) (max_over_time(address:htcondor_collector_answers:max[90s]) or on (pool) 0 * address:htcondor_collector_down:info) == 0

  # After an outage, daemons may need two updates, 5 minutes apart, to be heard again. Until then the
  # collector's word that one is absent counts for nothing. No ad says which child collector it came through.
  - record: pool:htcondor_catching_up:info
    expr: |
      group by (pool) (
        last_over_time(pool:htcondor_without_collector:info[11m])
        or last_over_time(address:htcondor_child_collector_down:info[11m])
      )

  - record: pool:htcondor_incomplete:info
    expr: |
      group by (pool) (last_over_time(htcondor_pool_incomplete{job="htcondor"}[150s]) == 1 or pool:htcondor_catching_up:info)

  # Prometheus cannot reach the machine, and nothing else has heard from it since.
  - record: machine:htcondor_cut_off:info
    expr: |
      group by (pool, machine) (machine:htcondor_exporter_down:timestamp)
      unless machine:htcondor_alive_without_exporter:info

  # Machines that could not have reported lately, or that have only just come back.
  # A cut-off machine is unreachable once a second witness agrees: a direct query, or an update that is due.
  - record: machine:htcondor_unreachable:info
    expr: |
      machine:htcondor_cut_off:info
      and on (pool, machine) time() - machine:htcondor_exporter_down:timestamp >= 90
      and on (pool, machine) (
        last_over_time(daemon:htcondor_daemon_responding:max[150s]) == 0
          unless on (pool, daemon, name) daemon:htcondor_unreported:info
          unless on (pool) pool:htcondor_without_collector:info
        or daemon:htcondor_overdue:info
          unless on (pool, machine) machine:htcondor_last_heard_without_exporter:timestamp
          unless on (pool) pool:htcondor_catching_up:info
        or group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHostUnreachable", alertstate="firing", extent=""})
      )
      unless on (pool, machine) machine:htcondor_excused:info
      unless on (pool, machine) address:htcondor_central_manager:info

  # A restarted collector misses the withdrawals of the first minutes, so these may have been shut down.
  - record: machine:htcondor_perhaps_shut_down:info
    expr: |
      machine:htcondor_unreachable:info and on (pool, machine) (
        daemon:htcondor_unreported:info{daemon="startd"} or machine:htcondor_perhaps_shut_down:info
      )
      unless on (pool, machine) machine:htcondor_server:info
      unless on (pool, machine) group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorHostUnreachable", alertstate="firing", severity="critical"})

  - alert: HTCondorHostUnreachable
    expr: |
      machine:htcondor_unreachable:info
      and on (pool, machine) machine:htcondor_key:info
      unless on (pool, machine) machine:htcondor_perhaps_shut_down:info
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A host cannot be reached.
      description: >-
        Neither Prometheus nor the pool hears from {{ $labels.machine }}, and no clean shutdown was seen. It
        has lost its power or its network, or its kernel hangs.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorhostunreachable"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorHostUnreachable
    expr: |
      machine:htcondor_unreachable:info
      unless (
        machine:htcondor_unreachable:info
        and on (pool, machine) machine:htcondor_key:info
        unless on (pool, machine) machine:htcondor_perhaps_shut_down:info
      )
    for: 1m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A host cannot be reached.
      description: >-
        Neither Prometheus nor the pool hears from {{ $labels.machine }}, and no clean shutdown was seen. It
        has lost its power or its network, or its kernel hangs.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorhostunreachable"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - record: daemon:htcondor_update_failure:timestamp
    expr: |
      max by (pool, machine, daemon, cause) (max by (pool, instance, daemon, cause) (last_over_time(htcondor_daemon_update_failure_timestamp_seconds{job="htcondor"}[150s])) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info) > time() - 660

  # A refusal is proof at once. Without one, the daemon and the collector each get two update intervals,
  # which count up to the collector's last list: that may be two minutes old.
  - record: daemon:htcondor_not_in_pool:info
    expr: |
      group by (pool, daemon, name, machine) (
        last_over_time(daemon:htcondor_daemon_responding:max[150s]) == 1 and on (pool, machine, daemon) (
          daemon:htcondor_update_failure:timestamp{cause!="unreachable"}
            >= on (pool) group_left max by (pool) (last_over_time(htcondor_pool_collector_start_timestamp_seconds{job="htcondor"}[150s]))
            <= on (pool) group_left max by (pool) (last_over_time(htcondor_pool_listing_timestamp_seconds{job="htcondor"}[150s])) - 20
          or (
            last_over_time(daemon:htcondor_daemon_present:max[150s]) == 0
            or time() - daemon:htcondor_withdrawn:timestamp > 660
            or (daemon:htcondor_overdue:info or daemon:htcondor_unreported:info)
              and on (pool, machine, daemon) daemon:htcondor_update_failure:timestamp
          )
          and on (pool) max by (pool) (last_over_time(htcondor_pool_listing_timestamp_seconds{job="htcondor"}[150s]))
          unless on (pool) max by (pool) (last_over_time(htcondor_pool_listing_timestamp_seconds{job="htcondor"}[150s])) - max by (pool) (last_over_time(htcondor_pool_collector_start_timestamp_seconds{job="htcondor"}[150s])) < 660
          unless on (pool, machine, daemon) (
            max by (pool, daemon, name) (htcondor_daemon_start_time_seconds{job="htcondor"})
            > on (pool) group_left max by (pool) (last_over_time(htcondor_pool_listing_timestamp_seconds{job="htcondor"}[150s])) - 660
          ) * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info
          unless on (pool) pool:htcondor_catching_up:info
          unless on (pool, machine) last_over_time(machine:htcondor_unreachable:info[11m])
        )
        unless on (pool, daemon, name) (
          last_over_time(htcondor_daemon_present{job="htcondor"}[150s]) == 1
          unless on (pool, daemon, name) daemon:htcondor_daemon_missed_updates:min
          unless on (pool, daemon, name) htcondor_daemon_shutdown_timestamp_seconds{job="htcondor"}
        )
        unless on (pool, machine) group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorJobsNotNegotiated", alertstate="firing", severity="critical"})
        or group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonNotInPool", alertstate="firing", extent=""})
          and on (pool, daemon, name) (daemon:htcondor_daemon:info or daemon:htcondor_withdrawn:timestamp)
          unless on (pool, daemon, name) (last_over_time(daemon:htcondor_daemon_present:max[150s]) == 1 unless daemon:htcondor_overdue:info)
          unless on (pool, machine, daemon) daemon:htcondor_logged_stop:timestamp
      )
      unless on (pool, machine) machine:htcondor_retired:info

  - alert: HTCondorDaemonNotInPool
    expr: |
      daemon:htcondor_not_in_pool:info
      and on (pool, machine) machine:htcondor_key:info
    for: 0s
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon runs, but is not in the pool.
      description: >-
        The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine }} runs, but the collector does
        not have it. {{- with printf
        `topk(1,daemon:htcondor_update_failure:timestamp{pool=%q,machine=%q,daemon=%q})` $labels.pool
        $labels.machine $labels.daemon | query }}{{ $cause := first . | label `cause` }} Its log says that
        {{ if eq $cause `no_token` }}it failed to authenticate, and had no token to offer. {{- else if eq
        $cause `token_refused` }}the collector refused its token, which may have expired or been revoked.
        {{- else if eq $cause `authentication` }}it failed to authenticate. {{- else if eq $cause `denied`
        }}the collector knows who it is, and denies it the right to advertise. {{- else }}it cannot reach
        the collector.{{ end }}{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonnotinpool"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorDaemonNotInPool
    expr: |
      daemon:htcondor_not_in_pool:info
      unless on (pool, machine) machine:htcondor_key:info
    for: 0s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon runs, but is not in the pool.
      description: >-
        The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine }} runs, but the collector does
        not have it. {{- with printf
        `topk(1,daemon:htcondor_update_failure:timestamp{pool=%q,machine=%q,daemon=%q})` $labels.pool
        $labels.machine $labels.daemon | query }}{{ $cause := first . | label `cause` }} Its log says that
        {{ if eq $cause `no_token` }}it failed to authenticate, and had no token to offer. {{- else if eq
        $cause `token_refused` }}the collector refused its token, which may have expired or been revoked.
        {{- else if eq $cause `authentication` }}it failed to authenticate. {{- else if eq $cause `denied`
        }}the collector knows who it is, and denies it the right to advertise. {{- else }}it cannot reach
        the collector.{{ end }}{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonnotinpool"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
      findings_url: "{{ with printf `instance:htcondor_exporter:info{pool=%q,machine=%q}` $labels.pool $labels.machine | query }}\
        http://{{ first . | label `instance` }}/#findings{{ end }}"

  - alert: HTCondorDaemonNotInPool
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorDaemonNotInPool", alertstate="firing", machine!=""}
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: A daemon runs, but is not in the pool.
      description: >-
        {{ $value }} machines run HTCondor, but the collector does not have them.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonnotinpool"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # A master that falls silent together with its daemons adds nothing.
  # The record of a long cycle is another group's, and may come a turn too late to stop this page.
  - record: daemon:htcondor_silent:info
    expr: |
      group by (pool, daemon, name, machine) (
        (
          last_over_time(daemon:htcondor_daemon_responding:max[150s]) == 0
            unless on (pool, daemon) label_replace(
              pool:htcondor_long_cycle:info
              or max by (pool, negotiator) (max by (pool, instance, negotiator) (last_over_time(htcondor_negotiator_running_cycle_seconds{job="htcondor"}[150s]))) > 20 < 1800
                and max by (pool, negotiator) (max by (pool, instance, negotiator) (last_over_time(htcondor_negotiator_running_cycle_quiet_seconds{job="htcondor"}[150s]))) < 300,
              "daemon", "negotiator", "", ""
            )
          or (daemon:htcondor_daemon_missed_updates:min >= 3) * on (pool, daemon, name) group_left (machine) daemon:htcondor_daemon:info
            unless on (pool, daemon, name) last_over_time(daemon:htcondor_daemon_responding:max[150s])
            unless on (pool, daemon, name) (
              daemon:htcondor_daemon:info{daemon="master"}
              and on (pool, machine) (daemon:htcondor_overdue:info{daemon!="master"} or daemon:htcondor_shut_down:info)
            )
            unless on (pool) pool:htcondor_catching_up:info
            unless on (pool, machine) last_over_time(machine:htcondor_unreachable:info[11m])
        )
        unless on (pool, machine) machine:htcondor_cut_off:info
        or group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonSilent", alertstate="firing", extent=""}) and daemon:htcondor_daemon:info
          unless on (pool, daemon, name) last_over_time(daemon:htcondor_daemon_responding:max[150s]) == 1
          unless on (pool, daemon, name) (last_over_time(daemon:htcondor_daemon_present:max[150s]) == 1 unless daemon:htcondor_overdue:info)
      )
      unless on (pool, daemon, name) daemon:htcondor_shut_down:info

  - alert: HTCondorDaemonSilent
    expr: |
      daemon:htcondor_silent:info
      and on (pool, machine) machine:htcondor_key:info
      unless on (pool, daemon) (last_over_time(daemon:htcondor_daemon_responding:max{daemon="negotiator"}[150s]) == 1)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonSilent", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon has stopped answering.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine
        }} has not answered a direct query for 2 minutes or, where none is sent, has missed 3 updates.{{ end
        }}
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
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonSilent", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonSilent", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon has stopped answering.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine
        }} has not answered a direct query for 2 minutes or, where none is sent, has missed 3 updates.{{ end
        }}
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
        (
          last_over_time(daemon:htcondor_daemon_present:max[150s]) == 0
            unless on (pool, daemon, name) last_over_time(daemon:htcondor_daemon_responding:max[150s]) == 1
            unless on (pool, daemon, name) (
              daemon:htcondor_daemon:info{daemon="master"}
              and on (pool, machine) (daemon:htcondor_overdue:info{daemon!="master"} or daemon:htcondor_shut_down:info)
            )
            unless on (pool) pool:htcondor_catching_up:info
            unless on (pool, machine) last_over_time(machine:htcondor_unreachable:info[11m])
          or on (pool, daemon, machine) label_replace(label_replace(
            (last_over_time(htcondor_master_up{job="htcondor"}[150s]) == 0) * on (pool, instance) group_left (machine) instance:htcondor_exporter:info,
            "daemon", "master", "", ""), "name", "$1", "machine", "(.*)")
        )
        unless on (pool, machine) machine:htcondor_cut_off:info
        unless on (pool, daemon, name) ALERTS{alertname=~"HTCondorDaemonSilent|HTCondorDaemonNotInPool", alertstate="firing", machine!=""}
        or group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonMissing", alertstate="firing", extent=""}) and daemon:htcondor_daemon:info
          unless on (pool, daemon, name) last_over_time(daemon:htcondor_daemon_responding:max[150s]) == 1
          unless on (pool, daemon, name) (last_over_time(daemon:htcondor_daemon_present:max[150s]) == 1 unless daemon:htcondor_overdue:info)
      )
      unless on (pool, daemon, machine) daemon:htcondor_shut_down:info
      unless on (pool, machine) machine:htcondor_retired:info

  - alert: HTCondorDaemonMissing
    expr: |
      daemon:htcondor_missing:info
      and on (pool, machine) machine:htcondor_key:info
      unless on (pool, daemon) (last_over_time(daemon:htcondor_daemon_responding:max{daemon="negotiator"}[150s]) == 1)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonMissing", alertstate="firing", severity="critical", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: A daemon has left the pool without a clean shutdown.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine
        }} has been gone for 2 minutes: its ad has expired or, for a master, its process has ended.{{ end }}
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
      unless (group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonMissing", alertstate="firing", severity="critical"}) and on (pool, machine) machine:htcondor_out_of_sight:info)
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorDaemonMissing", alertstate="firing", severity="warning", extent=""})
        and on (pool, machine) machine:htcondor_out_of_sight:info
    for: 2m
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A daemon has left the pool without a clean shutdown.
      description: >-
        {{ if eq $value -1.0 }}This was open when {{ $labels.machine }} went out of sight, and stays so
        until it is seen again.{{ else }}The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine
        }} has been gone for 2 minutes: its ad has expired or, for a master, its process has ended.{{ end }}
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonmissing"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # Machines that lose power together are one page, whichever witness each has.
  - alert: HTCondorDaemonSilent
    expr: |
      count by (pool) (group by (pool, machine) (
        ALERTS{alertname=~"HTCondorDaemonSilent|HTCondorDaemonMissing", alertstate="firing", machine!=""}
        or daemon:htcondor_silent:info and on (pool, daemon, name) daemon:htcondor_daemon_missed_updates:min
        or daemon:htcondor_missing:info and on (pool, daemon, name) daemon:htcondor_daemon_present:max == 0
        or machine:htcondor_unreachable:info unless machine:htcondor_perhaps_shut_down:info
      )) >= on (pool) (pool:htcondor_machines_for_a_page:count > 1)
    for: 30s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: Many machines have stopped answering.
      description: >-
        {{ $value }} machines are unreachable, silent or missing, with no clean shutdown.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordaemonsilent"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  # A daemon that is no longer asked, beside another of its kind on the same machine, was only renamed.
  - record: daemon:htcondor_downtime_seconds:max
    expr: |
      time() - daemon:htcondor_stopped:timestamp{daemon=~"schedd|startd"}
      unless on (pool, daemon, name) last_over_time(daemon:htcondor_daemon_responding:max[150s]) == 1
      unless on (pool, daemon, name) (daemon:htcondor_daemon_present:max == 1 unless daemon:htcondor_overdue:info)
      unless on (pool, daemon, name) (
        daemon:htcondor_withdrawn:timestamp
        and on (pool, daemon, machine) last_over_time(daemon:htcondor_daemon_present:max[150s]) == 1
        unless on (pool, daemon, name) last_over_time(daemon:htcondor_daemon_responding:max[150s])
      )
      unless on (pool, daemon, name) last_over_time(htcondor_daemon_hibernating{job="htcondor"}[150s])
      unless on (pool, daemon, name) daemon:htcondor_not_in_pool:info

  - alert: HTCondorDowntimeOverrun
    expr: |
      daemon:htcondor_downtime_seconds:max{daemon="schedd", machine=~".+"} > 900
    for: 0s
    keep_firing_for: 2m
    labels:
      severity: critical
    annotations:
      summary: An access point has been shut down for longer than planned work takes.
      description: >-
        The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine }} was shut down in order {{
        humanizeDuration $value }} ago, and has not come back. Start it, or retire the machine.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordowntimeoverrun"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - alert: HTCondorDowntimeOverrun
    expr: |
      daemon:htcondor_downtime_seconds:max > 14400
      unless on (pool, machine) daemon:htcondor_downtime_seconds:max{daemon="schedd", machine=~".+"}
    for: 0s
    keep_firing_for: 2m
    labels:
      severity: warning
    annotations:
      summary: A machine has been shut down for longer than planned work takes.
      description: >-
        The {{ $labels.daemon }} {{ $labels.name }} on {{ $labels.machine }} was shut down in order {{
        humanizeDuration $value }} ago, and has not come back. Start it, or retire the machine.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondordowntimeoverrun"
      dashboard_url: "http://localhost:3000/d/htcondor-execute-points?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"

  - record: pool:htcondor_known_cpus:max
    expr: |
      max by (pool, standing) (htcondor_pool_known_cpus{job="htcondor"})

  - record: pool:htcondor_lost_cpus:ratio
    expr: |
      1 - sum by (pool) (pool:htcondor_known_cpus:max{standing=~"present|hibernating"})
        / (sum by (pool) (pool:htcondor_known_cpus:max) > 0)

  # It adds nothing if someone was paged, and every machine that is gone has an alert of its own.
  - alert: HTCondorPoolCapacityLost
    expr: |
      last_over_time(pool:htcondor_lost_cpus:ratio[150s]) > 0.5
      and on (pool) last_over_time(schedd:htcondor_jobs_needing_match:max[150s]) > 0
      unless on (pool) (
        ALERTS{alertname=~"HTCondorHostUnreachable|HTCondorDaemon(NotInPool|Silent|Missing)", alertstate="firing", severity="critical"}
        unless on (pool) (
          (daemon:htcondor_overdue:info{daemon="startd"} or daemon:htcondor_stopped:timestamp{daemon="startd"})
          unless on (pool, machine) ALERTS{alertname=~"HTCondorHostUnreachable|HTCondorDaemon(NotInPool|Silent|Missing)", alertstate="firing", machine!=""}
        )
      )
      or -group without (alertname, alertstate, severity, extent) (ALERTS{alertname="HTCondorPoolCapacityLost", alertstate="firing", extent="pool"}) and on (pool) pool:htcondor_out_of_sight:info
    for: 900s
    keep_firing_for: 2m
    labels:
      severity: critical
      extent: pool
    annotations:
      summary: Jobs wait, and most of the pool's cores are gone.
      description: >-
        {{ if eq $value -1.0 }}Most{{ else }}{{ humanizePercentage $value }}{{ end }} of the pool's cores
        are on machines that are shut down or missing, and jobs have waited for {{ humanizeDuration 900 }}.
      runbook_url: "{{ with query `instance:htcondor_runbooks:info` }}\
        http://{{ first . | label `instance` }}/runbooks\
        {{ else }}docs/runbooks.md{{ end }}#htcondorpoolcapacitylost"
      dashboard_url: "http://localhost:3000/d/htcondor-pool?\
        {{ with $labels.pool }}var-pool={{ urlquery . }}&{{ end }}\
        {{ with $labels.schedd }}var-schedd={{ urlquery . }}&{{ end }}\
        {{ with $labels.machine }}var-machine={{ urlquery . }}&{{ end }}from=now-3h"
