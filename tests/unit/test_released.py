"""What was written against a release keeps working. Add a list for each release; never edit an old one."""

import importlib
import operator
from contextlib import closing
from email.message import Message

import pytest
import yaml

from htcondor_exporter.runtime.exporter import Exporter
from htcondor_exporter.settings.loading import load_settings
from htcondor_exporter.web.routes import Request, Routes
from lab import interface
from lab.machine import CHECKOUT

RELEASES = sorted((CHECKOUT / "tests/data/released").glob("*.yml"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.stem)
def released(request):
    return yaml.safe_load(request.param.read_text())


def resolved(path):
    module, _, name = path.partition(":")
    return operator.attrgetter(name)(importlib.import_module(f"htcondor_exporter.{module}"))


def takes_the_same_calls(before, now):
    def bare(parameters):
        return [each.strip("*=") for each in parameters]

    positional = bare(each for each in before if not each.startswith("*"))
    return (
        bare(each for each in now if not each.startswith("*"))[: len(positional)] == positional
        and set(bare(before)) <= set(bare(now))
        and set(bare(each for each in now if not each.endswith("=")))
        <= set(bare(each for each in before if not each.endswith("=")))
    )


def test_every_python_name_imports_from_its_old_path_and_takes_the_same_calls(released):
    broken = {}
    for path, before in released["python"].items():
        try:
            value = resolved(path)
        except (ImportError, AttributeError) as error:
            broken[path] = str(error)
            continue
        if before and not takes_the_same_calls(before, now := interface.parameters(value)):
            broken[path] = f"took {before}, takes {now}"
    assert broken == {}


def test_an_old_name_is_the_new_object_and_an_unknown_one_is_an_error():
    names = {}
    exec("from htcondor_exporter.runtime.watch import *", names)
    assert names["Watch"] is resolved("runtime.supervisor:Supervisor")
    with pytest.raises(ImportError):
        exec("from htcondor_exporter.runtime.watch import Unheard")


@pytest.mark.parametrize("kind", ["flags", "settings"])
def test_every_flag_and_setting_is_still_there(released, kind):
    assert set(released[kind]) <= set(getattr(interface, kind)())


@pytest.mark.parametrize("kind", ["rules", "site_keys"])
def test_every_rule_and_threshold_is_still_there(released, kind):
    assert set(released[kind]) <= set(getattr(interface, kind)(CHECKOUT))


def test_every_series_keeps_its_type_and_labels(released):
    now = interface.series()
    assert {name: now.get(name) for name in released["series"]} == released["series"]


def test_every_route_still_answers(released):
    with closing(Exporter(load_settings(None, {}).for_runtime(), None, repeat=False)) as exporter:
        routes = Routes(exporter, "/metrics")
        paths = [*released["routes"], "/metrics", "/other"]
        assert [path for path in paths if routes(Request(path, {}, Message())).status == 404] == ["/other"]
