"""Headless Chromium, for what only a browser can tell about a page."""

import functools
import shutil
import tempfile

from lab.machine import IS_ROOT, UnavailableError, run

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    # It looks up no name, so it reaches nothing but the lab.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # As root it does not start otherwise.
    *(["--no-sandbox"] if IS_ROOT else []),
)


def browse(url, *flags):
    """Load a page. `.stdout` is its DOM once scripts have run, and `.stderr` holds the console."""
    with tempfile.TemporaryDirectory(prefix="lab-browser-", ignore_cleanup_errors=True) as profile:
        options = (f"--user-data-dir={profile}", "--enable-logging=stderr", "--dump-dom")
        return run([_chromium(), *_FLAGS, *options, *flags, url], timeout=180)


@functools.cache
def _chromium():
    if not shutil.which("chromium") and IS_ROOT and shutil.which("apt-get"):
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy", "-oDPkg::Lock::Timeout=300"]
        run([*apt, "update"], check=False, timeout=600)
        run([*apt, "install", "--no-install-recommends", "chromium"], check=False, timeout=900)
    if program := shutil.which("chromium"):
        return program
    raise UnavailableError("no chromium on PATH, and installing it needs root and apt-get")
