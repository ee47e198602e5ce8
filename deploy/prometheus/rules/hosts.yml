# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# Which machine is behind an exporter or a schedd, and which machines are worth a page.
groups:
- name: htcondor-hosts
  interval: 30s
  rules:
  # An exporter that is down keeps its machine. One that has never answered is named after its address.
  - record: instance:htcondor_exporter:info
    expr: |
      topk by (pool, instance) (1, group by (pool, instance, machine) (
        htcondor_exporter_info{job="htcondor"}
        or on (pool, instance) (instance:htcondor_exporter:info and on (pool, instance) up{job="htcondor"})
        or on (pool, instance) label_replace(up{job="htcondor"}, "machine", "$1", "instance", "(.+?)(:[0-9]+)?")
      ))

  - record: instance:htcondor_pool_exporter:info
    expr: |
      group by (pool, instance) (
        last_over_time(htcondor_exporter_info{job="htcondor", scope="pool"}[150s])
        or instance:htcondor_pool_exporter:info and on (pool, instance) up{job="htcondor"} == 0
      )

  # No exporter can tell what the collector knows. What was last known of the pool stands meanwhile.
  - record: pool:htcondor_out_of_sight:info
    expr: |
      group by (pool) (instance:htcondor_pool_exporter:info)
      unless on (pool) (
        last_over_time(htcondor_exporter_info{job="htcondor", scope="pool"}[150s])
        unless on (pool, instance) max_over_time(htcondor_source_up{job="htcondor", source="pool"}[150s]) == 0
      )

  - record: daemon:htcondor_daemon:info
    expr: |
      topk by (pool, daemon, name) (1, group by (pool, daemon, name, machine) (
        last_over_time(htcondor_daemon_info{job="htcondor"}[150s])
        or on (pool, daemon, name) daemon:htcondor_daemon:info and on (pool) last_over_time(pool:htcondor_out_of_sight:info[150s])
      ))

  - record: schedd:htcondor_schedd:info
    expr: |
      group by (pool, schedd, machine) (
        label_replace(daemon:htcondor_daemon:info{daemon="schedd"}, "schedd", "$1", "name", "(.*)")
        or on (pool, schedd) label_replace(htcondor_schedd_up{job="htcondor"}, "machine", "$2", "schedd", "(.*@)?(.*)")
      )

  # Central managers and access points. One whose exporter is down stays what it was.
  - record: machine:htcondor_server:info
    expr: |
      group by (pool, machine) (
        daemon:htcondor_daemon:info{daemon=~"collector|negotiator"}
        or schedd:htcondor_schedd:info{machine=~".+"}
        or htcondor_central_manager_info{job="htcondor"}
        or (
          machine:htcondor_server:info and on (pool, machine)
          (instance:htcondor_exporter:info and on (pool, instance) min_over_time(up{job="htcondor"}[5m]) == 0)
        )
      )

  # Machines whose startd was shut down cleanly, and has not come back.
  - record: machine:htcondor_shut_down:info
    expr: |
      group by (pool, machine) (
        last_over_time(htcondor_daemon_shutdown_timestamp_seconds{job="htcondor", daemon="startd"}[150s])
      )

  # Glideins have no series of their own, and count through the slots' total.
  - record: pool:htcondor_known_machines:count
    expr: |
      max by (pool) (
        count by (pool) (group by (pool, machine) (
          daemon:htcondor_daemon:info{daemon="startd"} or machine:htcondor_shut_down:info
        ))
        or label_replace(sum by (pool) (pool:htcondor_machines:max), "with_glideins", "yes", "", "")
      )

  # By the pool's recent peak, so that an outage does not turn it into a small pool.
  - record: pool:htcondor_machines_for_a_page:count
    expr: |
      clamp_min(ceil(max_over_time(pool:htcondor_known_machines:count[6h]) * 0.05 - 1e-9), 1)

  # Machines whose trouble alone is a page: the servers and, in a small pool, every machine.
  - record: machine:htcondor_key:info
    expr: |
      group by (pool, machine) (
        machine:htcondor_server:info
        or (daemon:htcondor_daemon:info and on (pool) pool:htcondor_machines_for_a_page:count == 1)
      )
