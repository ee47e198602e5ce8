# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.
# Each sample is one minute's amount, so that sum_over_time gives the total of any period.
groups:
- name: htcondor-capacity
  interval: 1m
  rules:
  - record: pool:htcondor_core_hours:increase1m
    expr: |
      sum by (pool, state) (pool:htcondor_slot_cpus:max) / 60

  - record: group:htcondor_core_hours:increase1m
    expr: |
      pool:htcondor_group_slot_cpus:max / 60

  - record: user:htcondor_core_hours:increase1m
    expr: |
      pool:htcondor_user_slot_cpus:max / 60

  - record: pool:htcondor_gpu_hours:increase1m
    expr: |
      sum by (pool, state) (pool:htcondor_slot_gpus:max) / 60

  - record: group:htcondor_gpu_hours:increase1m
    expr: |
      pool:htcondor_group_slot_gpus:max / 60

  - record: user:htcondor_gpu_hours:increase1m
    expr: |
      pool:htcondor_user_slot_gpus:max / 60

  - record: group:htcondor_used_core_hours:increase1m
    expr: |
      pool:htcondor_group_cpus_used:max / 60

  - record: group:htcondor_allocated_core_hours:increase1m
    expr: |
      pool:htcondor_group_cpus_allocated:max / 60

  - record: group:htcondor_quota_core_hours:increase1m
    expr: |
      max by (pool, group) (pool:htcondor_group_quota:max) / 60

  # The first over the second is the mean wait from submission to the first start.
  - record: pool:htcondor_job_wait_seconds:increase1m
    expr: |
      sum by (pool) (schedd:htcondor_schedd_job_wait_seconds:rate5m) * 60

  - record: pool:htcondor_jobs_started:increase1m
    expr: |
      sum by (pool) (schedd:htcondor_schedd_jobs_started:rate5m) * 60
