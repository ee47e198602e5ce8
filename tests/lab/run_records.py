"""Model-written records of epoch history, for cases that would take a pool hours to cause."""

START = 1_798_000_000


def quoted(text):
    return '"' + text.replace('"', '\\"') + '"'


def record(kind, job, time, owner="alice", **attributes):
    """Values are written as they are given, and None leaves an attribute out."""
    ad = {"ClusterId": job, "ProcId": 0, "User": quoted(f"{owner}@pool.test")} | attributes
    lines = "".join(f"{name} = {value}\n" for name, value in ad.items() if value is not None)
    return f'{lines}*** {kind} ClusterId={job} ProcId=0 RunInstanceId=0 Owner="x" CurrentTime={time}\n'


def epoch(job=1, seconds=100, start=START, owner="alice", **attributes):
    """By default a job's first run, a success on one core, of which it used half."""
    usual = {
        "Cmd": '"/home/work/program"',
        "GlobalJobId": f'"vm#{job}.0#{start}"',
        "JobUniverse": 5,
        "RemoteHost": '"slot1_1@node1"',
        "QDate": start - 60,
        "JobStartDate": start,
        "JobCurrentStartDate": start,
        "JobCurrentStartExecutingDate": start,
        "CpusProvisioned": 1,
        "MemoryProvisioned": 1024,
        "RemoteUserCpu": seconds / 2,
        "ResidentSetSize": 256 * 1024,
        "ExitBySignal": "false",
        "ExitCode": 0,
    }
    return record("EPOCH", job, start + seconds, owner, **usual | attributes)


def download(url, owner="alice", time=START, error=None, kind="Contact", size=10):
    outcome = f"TransferSuccess = true; TransferTotalBytes = {size}"
    if error:
        data = f'{{ [ ErrorType = "{kind}" ] }}'
        outcome = f"TransferSuccess = false; TransferError = {quoted(error)}; TransferErrorData = {data}"
    return record(
        "INPUT", 1, time, owner, InputPluginResultList=f"{{ [ TransferUrl = {quoted(url)}; {outcome} ] }}"
    )
