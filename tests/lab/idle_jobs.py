"""A pool with GPUs and a custom resource, and ways to ask the exporter why its jobs wait."""

import json
import shlex

GPU_INVENTORY = """
    cat <<END
    DetectedGPUs="GPU-aa, GPU-bb"
    GPU_aa=[ Id="GPU-aa"; Capability=7.5; GlobalMemoryMb=16000; DeviceName="T4"; ]
    GPU_bb=[ Id="GPU-bb"; Capability=8.0; GlobalMemoryMb=80000; DeviceName="A100"; ]
    END
"""
WITH_GPUS_AND_TAPES = """
MACHINE_RESOURCE_INVENTORY_GPUs = $(LOCAL_DIR)/bin/gpus
MACHINE_RESOURCE_Tapes = 2
"""
SLEEPER = "executable = /bin/sleep\narguments = 3600\n"


def why(exporter, *words):
    """The answers of `why --format json`."""
    return json.loads(exporter.run("why", *words, "--format=json", check=True, timeout=900).stdout)["answers"]


def cases(exporter, jobs, *words):
    """What `why` says of each of these jobs that is idle or held, by the job's id."""
    return {case["job"]: case for answer in why(exporter, *jobs, *words) for case in answer["cases"]}


def follow_advice(pool, case):
    assert case["commands"], case
    for command in case["commands"]:
        pool.run(*shlex.split(command), user=case["user"].partition("@")[0])


def started(pool):
    """The ids of the jobs in the queue or the history that a slot has taken."""
    asked = ("-constraint", "NumShadowStarts > 0", "-af:j", "JobStatus")
    # A job that ends between the two is in the history by then.
    text = pool.run("condor_q", "-allusers", *asked).stdout + pool.run("condor_history", *asked).stdout
    return {line.split()[0] for line in text.splitlines()}
