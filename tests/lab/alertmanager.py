"""A real Alertmanager on loopback with the shipped configuration, and the webhook that it notifies."""

import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import yaml

from lab.keeper import Keeper
from lab.machine import CHECKOUT, free_port, http_get, public_folder
from lab.ordinary import give
from lab.service import Service
from lab.tree import NEWEST, Tree
from lab.waiting import tail, wait_until

CONFIG = CHECKOUT / "deploy/alertmanager/alertmanager.yml"


class Notice(NamedTuple):
    """One alert of a notification."""

    time: float
    receiver: str
    status: str
    labels: dict[str, str]
    annotations: dict[str, str]

    @property
    def name(self):
        return self.labels["alertname"]


class Alertmanager(Service):
    """Every receiver gets a webhook, which appends to `notices` and calls `on_notice`. Use it in a `with`.

    `timers` replaces those of the routes, such as {"group_wait": "1s"}. `inhibit_rules` are a site's own.
    """

    def __init__(self, *, timers=None, on_notice=None, version=NEWEST, inhibit_rules=()):
        self._programs = Tree(version) if isinstance(version, str) else version
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self.folder = public_folder("alertmanager")
        self.log_file = self.folder / "alertmanager.log"
        self.notices = []
        self._on_notice = on_notice
        self._keeper = None
        self._webhook = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        threading.Thread(target=self._webhook.serve_forever, daemon=True).start()

        give(self.folder)
        config = yaml.safe_load(CONFIG.read_text())
        for route in (config["route"], *config["route"]["routes"]):
            route.update(timers or {})
        config["inhibit_rules"] += inhibit_rules
        for receiver in config["receivers"]:
            receiver["webhook_configs"] = [{"url": f"http://127.0.0.1:{self._webhook.server_port}/"}]
        (self.folder / "alertmanager.yml").write_text(json.dumps(config))

    def start(self):
        command = [
            "prometheus-alertmanager",
            "--config.file=alertmanager.yml",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
            "--storage.path=data",
        ]
        self._keeper = Keeper(self._programs.command(command, cwd=self.folder), self.log_file)
        wait_until(self._ready, what="Alertmanager to be ready", explain=lambda: tail(self.log_file))
        return self

    def close(self):
        if self._keeper:
            self._keeper.stop()
        self._webhook.shutdown()
        self._webhook.server_close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def alerts(self):
        """The labels of each alert that it holds, and whether that is muted."""
        held = json.loads(http_get(f"{self.url}/api/v2/alerts")[1])
        return [(each["labels"], each["status"]["state"] == "suppressed") for each in held]

    def wait_for_notice(self, name, status="firing", **options):
        __tracebackhide__ = True
        return wait_until(
            lambda: next((each for each in self.notices if (each.name, each.status) == (name, status)), None),
            what=f"{name} to arrive as {status}",
            explain=lambda: f"arrived: {self.notices}\nheld: {self.alerts()}",
            **options,
        )

    def _ready(self):
        assert self._keeper.running, f"Alertmanager ended\n{tail(self.log_file)}"
        return http_get(f"{self.url}/-/ready")[0] == 200

    def _receive(self, message):
        for alert in message["alerts"]:
            notice = Notice(
                time.time(), message["receiver"], alert["status"], alert["labels"], alert["annotations"]
            )
            self.notices.append(notice)
            if self._on_notice:
                self._on_notice(notice)

    def _handler(self):
        receive = self._receive

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                receive(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        return Handler
