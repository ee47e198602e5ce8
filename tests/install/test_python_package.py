"""The wheel, the sdist and a git URL, by each installer, outside the checkout."""

import os

import pytest

from lab.installing import UV, Installation, deployment_files, from_conda, slowly
from lab.machine import CHECKOUT
from lab.ordinary import as_ordinary

OLDEST, NEWEST = "3.11", "3.14"


def with_pip(python, source, folder):
    slowly(python, "-m", "venv", folder)
    slowly(folder / "bin/pip", "install", source)


def with_pipx(python, source, folder):
    places = {f"PIPX_{name}": folder / place for name, place in (("HOME", "pipx"), ("BIN_DIR", "bin"))}
    slowly(*UV, "tool", "run", "pipx", "install", "--python", python, source, env=os.environ | places)


def with_uv(python, source, folder):
    places = {"UV_TOOL_DIR": folder / "uv", "UV_TOOL_BIN_DIR": folder / "bin"}
    slowly(*UV, "tool", "install", "--python", python, source, env=os.environ | places)


@pytest.mark.parametrize(
    ("install", "source", "python"),
    [
        (with_pip, "*.whl", OLDEST),
        (with_pip, "*.tar.gz", NEWEST),
        (with_pipx, "git", OLDEST),
        (with_uv, "*.whl", NEWEST),
        (with_uv, "git", OLDEST),
    ],
)
def test_it_installs_runs_and_writes_its_assets(install, source, python, dist, folder, pool, sees_the_pool):
    source = f"git+{CHECKOUT.as_uri()}" if source == "git" else next(dist.glob(source))
    install(from_conda(f"python={python}", "python"), source, folder)
    program = folder / "bin/htcondor-exporter"

    with Installation(lambda words: as_ordinary([program, *words], pool.env)) as exporter:
        sees_the_pool(exporter)
        (built,) = exporter.scrape().series("htcondor_exporter_build_info")
        assert built.labels["python_version"].startswith(f"{python}.")

        assets = exporter.folder / "assets"
        exporter.run("assets", assets, check=True)
        written = {
            path.relative_to(assets): path.read_bytes() for path in assets.rglob("*") if path.is_file()
        }
    # A git URL gives the last commit, which the checkout may be ahead of.
    expected = deployment_files()
    if str(source).startswith("git+"):
        assert {path.parts[:2] for path in written} == {path.parts[:2] for path in expected}
    else:
        assert written == expected
