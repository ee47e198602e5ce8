"""The site's Prometheus and Alertmanager, which stand at its switch and run from the shipped files."""

from lab.alertmanager import Alertmanager
from lab.machine import CHECKOUT, SYSTEM_PATH
from lab.prometheus import RULE_FILES, Prometheus
from lab.tree import Tree

_CONFIG = CHECKOUT / "deploy/prometheus/prometheus.yml"


class _TreeWithHosts(Tree):
    """Its programs know the site's host names."""

    def __init__(self, version, hosts_file):
        super().__init__(version)
        self._hosts_file = hosts_file

    def command(self, words, **options):
        script = f'mount --bind {self._hosts_file} /etc/hosts && exec "$@"'
        enter = ["env", f"PATH={SYSTEM_PATH}", "unshare", "--mount", "sh", "-c", script, "-"]
        return [*enter, *super().command(words, **options)]


class SiteAlertmanager(Alertmanager):
    def __init__(self, switch, **options):
        self._switch = switch
        with switch.entered():
            super().__init__(**options)

    def start(self):
        with self._switch.entered():
            return super().start()

    def alerts(self):
        with self._switch.entered():
            return super().alerts()


class SitePrometheus(Prometheus):
    """`edit` is given the text of the configuration and of each rule file, and returns what to use."""

    def __init__(self, switch, hosts_file, alertmanager, version, edit=str):
        self._switch = switch
        super().__init__(version=_TreeWithHosts(version, hosts_file))
        config = _CONFIG.read_text().replace("localhost:9090", self.address)
        (self.folder / _CONFIG.name).write_text(edit(config.replace("localhost:9093", alertmanager.address)))
        (self.folder / "rules").mkdir()
        for path in RULE_FILES:
            (self.folder / "rules" / path.name).write_text(edit(path.read_text()))

    def start(self):
        with self._switch.entered():
            return super().start()

    def api(self, path, **parameters):
        with self._switch.entered():
            return super().api(path, **parameters)
