"""Compose and Helm, as far as they can be checked with no engine and no cluster."""

import base64
import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from htcondor_exporter import __version__
from htcondor_exporter.cli.main import main
from lab import promtool
from lab.installing import UV, from_conda, slowly
from lab.machine import CHECKOUT, run

CHART = CHECKOUT / "deploy/helm/htcondor-exporter"
RULES = CHECKOUT / "deploy/prometheus/rules"
DASHBOARDS = CHECKOUT / "grafana/dashboards"
LEAST = "pool.addresses={cm1.example.org,cm2.example.org:9619}"
EVERYTHING = (
    f"{LEAST},token.value=abc,hosts.enabled=true,hosts.descriptorCounts=true,webConfigSecret=web,"
    "serviceMonitor.enabled=true,serviceMonitor.poolLabel=one,prometheusRule.enabled=true,dashboards.enabled=true"
)


def compose(**env):
    program = from_conda("docker-compose", "docker-compose")
    command = [program, "--file", CHECKOUT / "deploy/compose.yaml", "config", "--format=json"]
    return run(command, env={"PATH": os.environ["PATH"], **env}, check=False)


def helm(*words, **options):
    return run([from_conda("kubernetes-helm", "helm"), *words], **options)


def rendered(values, *kinds):
    documents = yaml.safe_load_all(helm("template", CHART, "--set", values).stdout)
    return [each for each in documents if each and each["kind"] in kinds]


def test_compose_asks_for_the_pool():
    assert "name the central manager" in compose().stderr


@pytest.mark.parametrize("tokens", [{}, {"HTCONDOR_TOKENS": "/tmp"}])
def test_compose_needs_nothing_else(tokens, folder):
    project = json.loads(compose(HTCONDOR_POOL="cm.example.org", **tokens).stdout)
    services = project["services"]
    assert services.keys() == {"exporter", "prometheus", "alertmanager", "grafana"}
    assert main(["--config.check", *services["exporter"]["command"]]) == 0
    assert ("--htcondor.token-dir=/tokens" in services["exporter"]["command"]) == bool(tokens)
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert all(Path(each["source"]).exists() for each in service["volumes"] if each["type"] == "bind")

    mounts = [each for service in services.values() for each in service["volumes"] if each["type"] == "bind"]
    assert {each["bind"]["selinux"] for each in mounts} == {"z"}
    assert "configs" not in project, "inline content needs Compose 2.23.1"

    (mount,) = (each for each in services["prometheus"]["volumes"] if each["type"] == "bind")
    shutil.copytree(mount["source"], folder / "mounted")
    config = services["prometheus"]["command"][0].removeprefix(f"--config.file={mount['target']}/")
    checked = promtool("check", "config", folder / "mounted" / config).stdout
    assert f"{len(list(RULES.iterdir()))} rule files found" in checked


def test_grafana_finds_what_it_is_provisioned_with():
    grafana = json.loads(compose(HTCONDOR_POOL="cm.example.org").stdout)["services"]["grafana"]
    mounts = {each["target"]: Path(each["source"]) for each in grafana["volumes"]}
    (file,) = mounts["/etc/grafana/provisioning"].glob("dashboards/*.y*ml")
    (provider,) = yaml.safe_load(file.read_text())["providers"]
    assert mounts[provider["options"]["path"]] == DASHBOARDS


def test_the_chart_asks_for_the_pool():
    assert "name the central manager" in helm("template", CHART, check=False).stderr


@pytest.mark.parametrize("values", [LEAST, EVERYTHING], ids=["least", "everything"])
def test_the_chart_is_valid(values, tmp_path):
    helm("lint", "--strict", CHART, "--set", values)
    (tmp_path / "all.yaml").write_text(helm("template", CHART, "--set", values).stdout)
    said = slowly(*UV, "tool", "run", "kubernetes-validate", "--strict", tmp_path / "all.yaml").stdout
    assert "deployment/" in said.lower()


def test_the_charts_flags_and_version_are_the_exporters():
    workloads = rendered(EVERYTHING, "Deployment", "DaemonSet")
    assert len(workloads) == 2
    for workload in workloads:
        (container,) = workload["spec"]["template"]["spec"]["containers"]
        assert container["image"] == f"htcondor-exporter:{__version__}"
        flags = [flag.replace("/etc/htcondor-exporter/web/web.yml", os.devnull) for flag in container["args"]]
        assert main(["--config.check", *flags]) == 0
    (secret,) = rendered(EVERYTHING, "Secret")
    assert base64.b64decode(secret["data"]["token"]) == b"abc\n"


@pytest.mark.parametrize(
    ("values", "release"),
    [
        ("", "kube-prometheus-stack"),
        (",prometheusRelease=2024", "2024"),
        (",prometheusRelease=", None),
        (",serviceMonitor.labels.release=own,prometheusRule.labels.release=own", "own"),
    ],
)
def test_the_operators_objects_have_the_label_that_it_selects_by(values, release):
    objects = rendered(EVERYTHING + values, "ServiceMonitor", "PrometheusRule")
    assert {each["metadata"]["labels"].get("release") for each in objects} == {release}


def test_the_charts_rules_and_dashboards_are_the_repositorys():
    rules = [each["spec"] for each in rendered(EVERYTHING, "PrometheusRule")]
    assert rules == [yaml.safe_load(file.read_text()) for file in sorted(RULES.glob("*.yml"))]
    dashboards = [json.loads(*each["data"].values()) for each in rendered(EVERYTHING, "ConfigMap")]
    assert dashboards == [json.loads(file.read_text()) for file in sorted(DASHBOARDS.glob("*.json"))]
