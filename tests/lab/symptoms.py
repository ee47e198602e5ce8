"""Changes to a `Timeline` that several troubles share."""

from lab.timeline import FAULT, grows, turns

NEGOTIATOR = {"negotiator": "cm"}
_SPOOL = {"directory": "spool"}


def logs(pool, host, event, counter, log="SchedLog"):
    pool.set(host, "log_events_total", counter, log=log, event=event)


def crashes(pool, counter, started):
    pool.set("ap", "daemon_exits_total", counter, daemon="schedd", cause="signal")
    pool.set("ap", "process_start_time_seconds", started, daemon="schedd", local_name="")


def disk(pool, free, inodes=1e6):
    pool.set("ap", "directory_size_bytes", 100e9, **_SPOOL)
    pool.set("ap", "directory_free_bytes", free, **_SPOOL)
    pool.set("ap", "directory_free_inodes", inodes, **_SPOOL)


def descriptors(pool, count):
    pool.set("ap", "process_open_fds", turns(20, count), daemon="schedd", local_name="")
    pool.set("ap", "process_max_fds", 1000, daemon="schedd", local_name="")


def busy(pool, share):
    schedd = {"daemon": "schedd", "name": "ap"}
    pool.set("ap", "daemon_loop_seconds_total", lambda time: time, **schedd)
    waited = turns(lambda time: time, lambda time: FAULT + (time - FAULT) * (1 - share))
    pool.set("ap", "daemon_select_wait_seconds_total", waited, **schedd)


def holds(pool, reason, **users):
    pool.of_schedd("held_jobs", turns(500, 500 + sum(users.values())), reason=reason)
    for user, count in users.items():
        pool.of_schedd("user_held_jobs", turns(None, count), user=user, reason=reason)


def spawns(pool, tries, shadows):
    logs(pool, "ap", "shadow_spawn_failed", grows(100))
    pool.of_schedd("schedd_timer_runs_total", grows(tries), timer="start_shadow")
    pool.of_schedd("schedd_shadows_started_total", grows(shadows))


def hook_fails(pool, machine, hook, counter):
    pool.set(machine, "hook_misconfigured", 0, hook=hook)
    pool.set(machine, "hook_failures_total", counter, hook=hook, reason="exit")


def no_requests(pool):
    pool.of_schedd("schedd_resource_requests_total", turns(lambda time: time // 60, FAULT // 60))


def no_cycles(pool):
    pool.remove(lambda _, name, __: name.startswith("htcondor_negotiator_"))


def groups(pool, usage):
    pool.set("cm", "submitter_usage", usage, **NEGOTIATOR, submitter="alice", user="alice", group="small")
    pool.set("cm", "group_usage", usage, **NEGOTIATOR, group="small")
    pool.set("cm", "group_quota", 10, **NEGOTIATOR, group="small")
