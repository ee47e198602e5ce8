# Routes and inhibit rules for the HTCondor alerts. They match no other alert, so a site can paste the
# one entry of `routes`, the `inhibit_rules` and the two receivers into its own configuration.
#
# The example files of Alertmanager, Debian and kube-prometheus-stack have an inhibit rule by which a critical
# alert mutes all warnings of the same name, so that one machine's page would hide other machines' warnings.
# If your file has that rule, add this to its `target_matchers`:
#   'alertname!~"HTCondor.+"'
route:
  receiver: default
  routes:
    - matchers: ['alertname=~"HTCondor.+"']
      # One notification for a kind of trouble in a pool, however many machines have it.
      group_by: [pool, alertname, severity]
      group_wait: 30s
      group_interval: 2m
      receiver: htcondor-ticket
      repeat_interval: 24h
      routes:
        - matchers: ['severity="critical"']
          receiver: htcondor-page
          repeat_interval: 4h

# These deliver nowhere until each has a section such as pagerduty_configs, email_configs or webhook_configs.
receivers:
  - name: default
  - name: htcondor-page
  - name: htcondor-ticket

# A cause mutes its symptoms. A warning never mutes a page.
inhibit_rules:
  # With no collector, nothing is matched and nothing can report.
  - source_matchers: ['alertname="HTCondorCollectorDown"', 'extent="pool"']
    target_matchers: ['alertname=~"HTCondor(DaemonMissing|NegotiatorStalled|JobsNotNegotiated|PoolUnwatched)"']
    equal: [pool]
  # A negotiator hangs while it waits for the collector.
  - source_matchers: ['alertname="HTCondorCollectorDown"', 'extent="pool"']
    target_matchers: ['alertname="HTCondorDaemonSilent"', 'daemon=~"negotiator|master|"']
    equal: [pool]
  - source_matchers: ['alertname="HTCondorCollectorDown"']
    target_matchers: ['alertname=~"HTCondor(DaemonSilent|DaemonMissing|ExporterDown)"', 'daemon=~"collector|negotiator|master|"']
    equal: [pool, machine]

  - source_matchers: ['alertname="HTCondorDaemonSilent"', 'daemon="negotiator"', 'severity="critical"']
    target_matchers: ['alertname=~"HTCondor(NegotiatorStalled|JobsNotNegotiated)"']
    equal: [pool]
  - source_matchers: ['alertname="HTCondorNegotiatorStalled"']
    target_matchers: ['alertname="HTCondorJobsNotNegotiated"']
    equal: [pool]

  # The page for many machines stands for each machine's warning.
  - source_matchers: ['alertname=~"HTCondor.+"', 'extent="pool"']
    target_matchers: ['alertname=~"HTCondor.+"', 'severity="warning"']
    equal: [pool, alertname]
  - source_matchers: ['alertname="HTCondorDaemonSilent"', 'extent="pool"']
    target_matchers: ['alertname=~"HTCondor(DaemonMissing|HostUnreachable|ExporterDown)"', 'severity="warning"']
    equal: [pool]

  # One host.
  - source_matchers: ['alertname="HTCondorHostUnreachable"', 'machine!=""']
    target_matchers: ['alertname=~"HTCondor(DaemonSilent|DaemonMissing|ExporterDown)"']
    equal: [pool, machine, severity]
  - source_matchers: ['alertname="HTCondorDaemonNotInPool"', 'machine!=""', 'severity="critical"']
    target_matchers: ['alertname=~"HTCondor(AuthenticationFailing|JobsNotNegotiated)"']
    equal: [pool, machine]
  - source_matchers: ['alertname="HTCondorDaemonCrashLooping"', 'machine!=""']
    target_matchers: ['alertname=~"HTCondorDaemon(Crashed|Silent|Missing)"']
    equal: [pool, machine, daemon, severity]
  - source_matchers: ['alertname=~"HTCondorDaemon(Silent|Missing)"', 'machine!=""']
    target_matchers: ['alertname="HTCondorExporterDown"']
    equal: [pool, machine, severity]
  - source_matchers: ['alertname="HTCondorDaemonSilent"', 'machine!=""']
    target_matchers: ['alertname="HTCondorDaemonMissing"']
    equal: [pool, machine, severity]
  - source_matchers: ['alertname=~"HTCondor(DaemonCrashed|DiskFilling|FileDescriptorsHigh)"', 'machine!=""']
    target_matchers: ['alertname="HTCondorFatalLogMessage"']
    equal: [pool, machine]
  - source_matchers: ['alertname="HTCondorLogRotationStorm"', 'log="SchedLog"']
    target_matchers: ['alertname="HTCondorJobConnectFailing"']
    equal: [pool, machine]
  - source_matchers: ['alertname="HTCondorExporterDown"', 'severity="critical"']
    target_matchers: ['alertname="HTCondorPoolUnwatched"']
    equal: [pool]
