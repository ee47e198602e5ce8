"""What the lab takes from this machine: ports, folders, commands and HTTP on loopback."""

import os
import random
import shlex
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
IS_ROOT = os.geteuid() == 0
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# Below the kernel's ephemeral range, so that no outgoing connection takes a port first.
_PORTS = range(20_000, 30_000)
_claims = []
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class UnavailableError(Exception):
    """This machine cannot provide a part of the lab. The message says why."""


def free_port():
    """A free loopback port that no other lab is given while this process lives."""
    for port in random.SystemRandom().sample(_PORTS, 200):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0htcondor-lab-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port
    raise UnavailableError("no free port on loopback")


def public_folder(purpose="files"):
    """A new folder that every user can read, at the same path inside a Debian tree and outside."""
    folder = Path(tempfile.mkdtemp(prefix=f"lab-{purpose}-", dir="/tmp"))
    folder.chmod(0o755)
    return folder


def run(command, *, stdin="", check=True, timeout=120, **options):
    """Run a command to its end. A failure shows what the command printed."""
    __tracebackhide__ = True
    command = [str(word) for word in command]
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, errors="replace", timeout=timeout, **options
    )
    if check and done.returncode:
        raise AssertionError(f"exit {done.returncode}: {shlex.join(command)}\n{done.stdout}{done.stderr}")
    return done


def http_get(url, headers=None, timeout=30):
    """Return (status, text), with a status of None when nothing listens."""
    try:
        with _direct.open(urllib.request.Request(url, headers=headers or {}), timeout=timeout) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()
    except (urllib.error.URLError, ConnectionError) as error:
        return None, str(error)
