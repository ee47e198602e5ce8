"""HTCondor's numeric codes, by the names that labels use."""

IDLE, RUNNING, REMOVED, COMPLETED, HELD, TRANSFERRING_OUTPUT, SUSPENDED = range(1, 8)
JOB_STATUSES = {
    IDLE: "idle",
    RUNNING: "running",
    REMOVED: "removed",
    COMPLETED: "completed",
    HELD: "held",
    TRANSFERRING_OUTPUT: "transferring_output",
    SUSPENDED: "suspended",
}
"""By `JobStatus`."""
SCHEDULER_UNIVERSE = 7
UNIVERSES_WITHOUT_SHADOW = (SCHEDULER_UNIVERSE, 9, 12)
"""Scheduler, grid and local jobs, which run on no execute point either."""

_HOLD_REASONS = {
    0: "unspecified",
    1: "user_request",
    2: "globus_gram_error",
    3: "job_policy",
    4: "corrupted_credential",
    5: "job_policy_undefined",
    6: "failed_to_create_process",
    7: "unable_to_open_output",
    8: "unable_to_open_input",
    9: "unable_to_open_output_stream",
    10: "unable_to_open_input_stream",
    11: "invalid_transfer_ack",
    12: "transfer_output_error",
    13: "transfer_input_error",
    14: "iwd_error",
    15: "submitted_on_hold",
    16: "spooling_input",
    17: "job_shadow_mismatch",
    18: "invalid_transfer_go_ahead",
    19: "hook_prepare_job_failure",
    20: "missed_deferred_execution_time",
    21: "startd_held_job",
    22: "unable_to_init_user_log",
    23: "failed_to_access_user_account",
    24: "no_compatible_shadow",
    25: "invalid_cron_settings",
    26: "system_policy",
    27: "system_policy_undefined",
    28: "glexec_chown_sandbox_to_user",
    29: "privsep_chown_sandbox_to_user",
    30: "glexec_chown_sandbox_to_condor",
    31: "privsep_chown_sandbox_to_condor",
    32: "max_transfer_input_size_exceeded",
    33: "max_transfer_output_size_exceeded",
    34: "job_out_of_resources",
    35: "invalid_docker_image",
    36: "failed_to_checkpoint",
    37: "ec2_user_error",
    38: "ec2_internal_error",
    39: "ec2_admin_error",
    40: "ec2_connection_problem",
    41: "ec2_server_error",
    42: "ec2_instance_potentially_lost_error",
    43: "pre_script_failed",
    44: "post_script_failed",
    45: "singularity_test_failed",
    46: "job_duration_exceeded",
    47: "job_execute_exceeded",
    48: "hook_shadow_prepare_job_failure",
    49: "cannot_switch_primary_group",
    # From here on, reasons for an eviction.
    1000: "job_policy_vacate",
    1001: "system_policy_vacate",
    1002: "shadow_exception",
    1003: "job_not_started",
    1004: "user_vacate_job",
    1005: "job_should_requeue",
    1006: "failed_to_activate_claim",
    1007: "starter_error",
    1008: "reconnect_failed",
    1009: "claim_deactivated",
    1010: "startd_vacate_command",
    1011: "startd_preempt_expression",
    1012: "startd_exception",
    1013: "startd_shutdown",
    1014: "startd_draining",
    1015: "startd_coalesce",
    1016: "startd_hibernate",
    1017: "startd_release_command",
    1018: "startd_preempting_claim_rank",
    1019: "startd_preempting_claim_user_prio",
    1020: "vm_error",
    1021: "container_error",
    1022: "schedd_vacate",
    1023: "job_removed",
    1024: "scratch_dir_error",
    1025: "successful_checkpoint",
    1026: "activation_refused_bad_request",
    1027: "activation_refused_no_match",
    1028: "activation_refused_still_cleaning",
    1029: "activation_refused_worklife_expired",
    1030: "activation_refused_preempted",
    1031: "activation_refused_broken",
    1032: "activation_refused_not_idle",
    1033: "activation_refused_unclaimed",
    1034: "activation_refused_claim_not_found",
    1035: "activation_refused_old_claim",
    1036: "activation_refused_unhealthy",
    1037: "startd_rehoming",
}

_EVENTS = {
    0: "submit",
    1: "execute",
    2: "executable_error",
    3: "checkpointed",
    4: "evicted",
    5: "terminated",
    6: "image_size",
    7: "shadow_exception",
    8: "generic",
    9: "aborted",
    10: "suspended",
    11: "unsuspended",
    12: "held",
    13: "released",
    14: "node_execute",
    15: "node_terminated",
    16: "post_script_terminated",
    17: "globus_submit",
    18: "globus_submit_failed",
    19: "globus_resource_up",
    20: "globus_resource_down",
    21: "remote_error",
    22: "disconnected",
    23: "reconnected",
    24: "reconnect_failed",
    25: "grid_resource_up",
    26: "grid_resource_down",
    27: "grid_submit",
    28: "job_ad_information",
    29: "status_unknown",
    30: "status_known",
    31: "stage_in",
    32: "stage_out",
    33: "attribute_update",
    34: "pre_skip",
    35: "cluster_submit",
    36: "cluster_remove",
    37: "factory_paused",
    38: "factory_resumed",
    40: "file_transfer",
    41: "reserve_space",
    42: "release_space",
    43: "file_complete",
    44: "file_used",
    45: "file_removed",
    46: "dataflow_job_skipped",
    47: "common_files",
}
ASKED_FOR_HOLD_CODES = (1, 15, 16)
ASKED_FOR_HOLDS = tuple(_HOLD_REASONS[code] for code in ASKED_FOR_HOLD_CODES)
USUAL_HOLDS = (
    *ASKED_FOR_HOLDS,
    *("job_policy", "system_policy", "job_out_of_resources"),
    *("failed_to_create_process", "transfer_input_error", "transfer_output_error"),
)
"""Their series start at 0."""


def event_name(number: int) -> str:
    """The name of a job event; `other` for one that is not known."""
    return _EVENTS.get(number, "other")


def hold_reason(code: float | None) -> str:
    """The name of a `HoldReasonCode`: `unspecified` if there is none, `other` if it is not known."""
    return _HOLD_REASONS.get(int(code or 0), "other")


def hold_code(reason: str) -> int:
    """The `HoldReasonCode` that has this name."""
    return next(code for code, name in _HOLD_REASONS.items() if name == reason)
