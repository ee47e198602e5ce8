"""The daemon as Prometheus and systemd meet it."""

import gzip
import json
import socket
import urllib.request

import bcrypt
import pytest
import trustme

from lab import Page, promtool, wait_until


@pytest.fixture
def log_dir(folder):
    (folder / "SchedLog").touch()
    (folder / "EventLog").touch()
    return f"--htcondor.log-dir={folder}"


def test_prometheus_scrapes_over_mutual_tls_with_a_password(folder, log_dir, make_exporter, make_prometheus):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("127.0.0.1", "prometheus.test"):
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    web = {
        "tls_server_config": {
            "cert_file": "127.0.0.1.pem",
            "key_file": "127.0.0.1.pem",
            "client_ca_file": "ca.pem",
            "client_auth_type": "RequireAndVerifyClientCert",
            "client_allowed_sans": ["prometheus.test"],
        },
        "basic_auth_users": {"prometheus": bcrypt.hashpw(b"right", bcrypt.gensalt(4)).decode()},
    }
    (folder / "web.yml").write_text(json.dumps(web))
    promtool("check", "web-config", folder / "web.yml")
    exporter = make_exporter(None, log_dir, f"--web.config.file={folder}/web.yml", start=False)
    exporter.start(wait=False).wait_for_log("listening on")

    def job(name, password, identity):
        files = dict.fromkeys(("cert_file", "key_file"), f"{folder}/{identity}.pem") if identity else {}
        return {
            "job_name": name,
            "scheme": "https",
            "tls_config": {"ca_file": f"{folder}/ca.pem", **files},
            "basic_auth": {"username": "prometheus", "password": password},
            "static_configs": [{"targets": [exporter.address]}],
        }

    jobs = [
        job("both", "right", "prometheus.test"),
        job("wrong password", "wrong", "prometheus.test"),
        job("wrong name", "right", "127.0.0.1"),
        job("no certificate", "right", None),
    ]
    prometheus = make_prometheus(scrape_configs=jobs)
    expected = {each["job_name"]: each["job_name"] == "both" for each in jobs}
    wait_until(lambda: {labels["job"]: up for labels, up in prometheus.query("up")}, expected.__eq__)
    scraped = wait_until(lambda: prometheus.query("htcondor_exporter_build_info"))
    assert [labels["job"] for labels, _ in scraped] == ["both"]


def test_a_scrape_chooses_its_collectors(log_dir, make_exporter):
    exporter = make_exporter(None, log_dir, "--no-collector.slots")

    def scrape(query):
        page = Page(exporter.get(f"/metrics?{query}")[1])
        assert page.value("htcondor_exporter_build_info") == 1
        reported = set(page.by("htcondor_scrape_collector_success", "collector"))
        assert bool(page.series("htcondor_job_events_total")) == ("events" in reported)
        assert bool(page.series("htcondor_log_lines_total")) == ("logs" in reported)
        return reported

    everything = scrape("")
    assert everything >= {"events", "logs"}
    assert scrape("collect[]=events") == {"events"}
    assert scrape("collect%5B%5D=events&collect%5B%5D=logs") == {"events", "logs"}
    assert scrape("exclude[]=events&exclude[]=slots") == everything - {"events"}
    for query in ("collect[]=nothing", "collect[]=slots", "collect[]=", "collect[]=logs&exclude[]=events"):
        assert exporter.get(f"/metrics?{query}")[0] == 400

    headers = {"Accept": "application/openmetrics-text", "Accept-Encoding": "gzip"}
    request = urllib.request.Request(f"{exporter.url}/metrics?collect[]=logs", headers=headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        body = gzip.decompress(response.read())
    assert body.endswith(b"# EOF\n")
    assert b"htcondor_log_lines_total" in body
    assert b"htcondor_job_events_total" not in body


def test_systemd_hears_of_each_step(folder, log_dir, make_exporter):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(60)
        (folder / "notify").chmod(0o777)

        def news():
            return next(each for each in iter(lambda: systemd.recv(100), b"") if each != b"WATCHDOG=1")

        env = {"NOTIFY_SOCKET": folder / "notify", "WATCHDOG_USEC": 1_000_000}
        exporter = make_exporter(None, log_dir, env=env, start=False).start(wait=False)
        assert systemd.recv(100) == b"READY=1"
        assert exporter.get("/-/healthy")[0] == 200
        assert [systemd.recv(100), systemd.recv(100)] == [b"WATCHDOG=1"] * 2
        exporter.reload()
        assert news().startswith(b"RELOADING=1\nMONOTONIC_USEC=")
        assert news() == b"READY=1"
        exporter.process.terminate()
        assert news() == b"STOPPING=1"
