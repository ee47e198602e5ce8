"""Headless Chromium, for what only a browser can tell about a page."""

import functools
import html
import json
import re
import shutil
import tempfile
from pathlib import Path

from lab.machine import IS_ROOT, UnavailableError, run

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    # It looks up no name, so it reaches nothing but the lab.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # As root it does not start otherwise.
    *(["--no-sandbox"] if IS_ROOT else []),
)

# Headless Chromium has no window narrower than 500 pixels, but a frame may be. Scripts cannot reach into
# the exporter's own page, so the frame holds a copy.
_MEASURE = """<iframe style="width: {width}px; height: 9000px; border: 0" srcdoc="{page}"></iframe>
<script>
onload = () => {{
  const page = frames[0].document, found = [];
  page.querySelectorAll("details").forEach(each => each.open = true);
  for (const each of page.body.querySelectorAll("*")) {{
    const is_cut = each.clientWidth && each.scrollWidth > each.clientWidth + 1;
    if (is_cut || each.getBoundingClientRect().right > {width}) found.push(each.outerHTML.slice(0, 100));
  }}
  document.body.innerHTML = "<pre></pre>";
  document.querySelector("pre").textContent = JSON.stringify(found);
}};
</script>"""


def browse(url, *flags):
    """Load a page. `.stdout` is its DOM once scripts have run, and `.stderr` holds the console."""
    with tempfile.TemporaryDirectory(prefix="lab-browser-", ignore_cleanup_errors=True) as profile:
        options = (f"--user-data-dir={profile}", "--enable-logging=stderr", "--dump-dom")
        return run([_chromium(), *_FLAGS, *options, *flags, url], timeout=180)


def overflowing(exporter, path, width):
    """The elements of a page that are cut off, or reach beyond a screen of this width."""
    page = exporter.get(path)[1] + f"<style>{exporter.get('/-/status.css')[1]}</style>"
    with tempfile.TemporaryDirectory(prefix="lab-browser-") as folder:
        file = Path(folder, "frame.html")
        file.write_text('<meta charset="utf-8">' + _MEASURE.format(width=width, page=html.escape(page)))
        seen = browse(file.as_uri()).stdout
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", seen)[1]))


@functools.cache
def _chromium():
    if not shutil.which("chromium") and IS_ROOT and shutil.which("apt-get"):
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy", "-oDPkg::Lock::Timeout=300"]
        run([*apt, "update"], check=False, timeout=600)
        run([*apt, "install", "--no-install-recommends", "chromium"], check=False, timeout=900)
    if program := shutil.which("chromium"):
        return program
    raise UnavailableError("no chromium on PATH, and installing it needs root and apt-get")
