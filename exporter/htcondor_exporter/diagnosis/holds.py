"""What can be done about a held job, by its hold code: for `why`, and for the findings about holds."""

from collections.abc import Mapping
from typing import NamedTuple

from htcondor_exporter.formats.codes import hold_reason
from htcondor_exporter.formats.vacate_codes import LIMITS_BY_SUBCODE

_ASK_THE_ADMIN = (
    "If the reason names nothing of yours, show it to the pool's admin. Once it is mended, release the job."
)
_POLICY = (
    "The job's own periodic_hold or on_exit_hold held it. Change that with condor_qedit, or it is held again."
)
_SITE_POLICY = "A policy of the site held it. Change what the reason names, and then release the job."
_OUTPUT_FILES = (
    "Create the folder of its output, error or log file, or make it writable. Then release the job."
)
_INPUT_FILES = "Put the input file where the reason says, or make it readable. Then release the job."
_TOO_LONG = (
    "It ran for longer than it is allowed to. Raise its limit or shorten its work, and then release the job."
)
_FIXES = {
    "user_request": "Someone held it on purpose. Release it when it should run.",
    "submitted_on_hold": "It was submitted on hold. Release it when it should run.",
    "spooling_input": "Its input is still being sent to the schedd, and it is released when that is done.",
    "job_policy": _POLICY,
    "job_policy_undefined": "A policy expression of the job is undefined. Correct it, and release the job.",
    "system_policy": _SITE_POLICY,
    "startd_held_job": _SITE_POLICY,
    "failed_to_create_process": "See that its executable exists, may be run, and has a #! line with no "
    "carriage return. Then release the job.",
    "unable_to_open_output": _OUTPUT_FILES,
    "unable_to_open_output_stream": _OUTPUT_FILES,
    "unable_to_init_user_log": _OUTPUT_FILES,
    "unable_to_open_input": _INPUT_FILES,
    "unable_to_open_input_stream": _INPUT_FILES,
    "transfer_input_error": _INPUT_FILES,
    "transfer_output_error": "See that the job writes every file in transfer_output_files, and that there "
    "is a folder with room to receive them. Then release the job.",
    "iwd_error": "Create its initial directory, or make it accessible. Then release the job.",
    "job_out_of_resources": "It used more than it asked for. Raise that request, and then release the job.",
    "job_duration_exceeded": _TOO_LONG,
    "job_execute_exceeded": _TOO_LONG,
    "invalid_docker_image": "Correct the name of its container image, and then release the job.",
}


def hold_advice(name: str) -> str:
    """For an admin, who has only the name of the code."""
    return _FIXES.get(name, "Mend what the reason names, and then release the job.")


class HoldFix(NamedTuple):
    sentence: str
    edits: Mapping[str, str] = {}
    needs_release: bool = True


def hold_fix(code: float, subcode: float, reason: str, requests: Mapping[str, float]) -> HoldFix:
    """`requests` has the job's RequestMemory and RequestDisk."""
    name = hold_reason(code)
    if name == "job_out_of_resources":
        # Before 24.12 there is no subcode for this.
        exceeded = LIMITS_BY_SUBCODE.get(int(subcode), "") if subcode else reason.lower()
        for resource in ("Memory", "Disk"):
            amount = requests.get(f"Request{resource}")
            if amount and resource.lower() in exceeded:
                sentence = f"It used more {resource.lower()} than it asked for. Try it with twice as much."
                return HoldFix(sentence, {f"Request{resource}": str(2 * int(amount))})
    return HoldFix(_FIXES.get(name, _ASK_THE_ADMIN), needs_release=name != "spooling_input")
