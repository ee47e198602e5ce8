from pathlib import Path

import pytest

from htcondor_exporter.cli.main import main
from htcondor_exporter.settings.flags import given_flags, parse_arguments
from htcondor_exporter.settings.loading import load_settings
from htcondor_exporter.settings.schema import SETTINGS

YAML = """\
# Zürich
web:
  listen_address: "[::1]:9000"
collect: {interval: 1m30s, timeout: 500ms}
htcondor:
  pool: [cm1, "cm2:9619"]
  timezone: Europe/Zurich
limit:
  user: 7
collector:
  hooks: {enabled: false}
"""


def load(*arguments):
    parsed = parse_arguments(arguments)
    return load_settings(parsed.config_file, given_flags(parsed))


def names(settings):
    return {collector.name for collector in settings.selection}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_flag_beats_the_file_however_it_was_saved(tmp_path, encoding, newline):
    file = tmp_path / "config.yml"
    file.write_text(YAML, encoding, newline=newline)
    settings = load(f"--config.file={file}", "--limit.user", "9", "once", "--htcondor.pool=other")

    assert list(map(str, settings.web.listen_address)) == ["[::1]:9000"]
    assert (settings.collect.interval, settings.collect.timeout) == (90, 0.5)
    assert settings.htcondor.timezone.key == "Europe/Zurich"
    assert (settings.htcondor.pool, settings.caps["user"]) == (("other",), 9)
    assert "hooks" not in names(settings)
    assert "hooks" in names(load(f"--config.file={file}", "--collector.hooks"))


def test_collectors_are_chosen_by_name():
    assert names(load("--collector.disable-defaults", "--collector.process")) == {"process"}
    assert names(load()) - names(load("--no-collector.shadows")) == {"shadows"}


def test_the_state_folder(monkeypatch):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", "/xdg")
    assert load().state.directory() == Path("/xdg/htcondor-exporter")
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/a:/var/lib/b")
    assert load().state.directory() == Path("/var/lib/a")
    assert load("--state.dir=/given").state.directory() == Path("/given")


def refusal(capsys, *arguments):
    try:
        status = main([*arguments, "--config.check"])
    except SystemExit as stop:
        status = stop.code
    (line,) = capsys.readouterr().err.splitlines()
    assert status == 2
    return line


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("--web.listen-adress=:1", "unknown flag --web.listen-adress (did you mean --web.listen-address?)"),
        ("--web.listen", "unknown flag --web.listen"),
        ("--no-collector.shadow", "unknown flag --no-collector.shadow"),
        ("--web.listen-address=10618", "--web.listen-address: '10618' is not an address"),
        ("--web.listen-address=:70000", "--web.listen-address: ':70000' is not an address"),
        ("--collect.interval=5", "--collect.interval: '5' is not a duration"),
        ("--collect.timeout=0s", "--collect.timeout: '0s' is not between"),
        ("--htcondor.timezone=Mars/Base", "--htcondor.timezone: 'Mars/Base' is not a time zone"),
        ("--log.level=loud", "(one of: debug, info, warn, error)"),
        ("--limit.user=-1", "--limit.user"),
        ("--config.file=/absent.yml", "/absent.yml: No such file"),
        ("onse", "unknown command onse"),
        ("replay", "replay needs a file"),
    ],
)
def test_a_bad_argument_is_refused_by_name(capsys, argument, complaint):
    assert complaint in refusal(capsys, argument)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("collect:\n  intervall: 1s", "unknown key collect.intervall (did you mean interval?)"),
        ("nonsense:", "unknown key nonsense (known here: "),
        ("collect:\n  interval: 15", "collect.interval: '15' is not a duration"),
        ("log: debug", "log must hold keys"),
        ("- a\n- b", "the file must hold keys"),
        ("log:\n\tlevel: info", "line 2: "),
        ("log: {level: info}\nlog: {format: json}", "line 2: log is given twice"),
        ("state: {dir: [a, b]}", "state.dir: "),
        ("\0\1", "unacceptable character"),
    ],
)
def test_a_bad_file_is_refused_by_name(capsys, tmp_path, text, complaint):
    file = tmp_path / "config.yml"
    file.write_text(text)
    assert f"{file}: {complaint}" in refusal(capsys, f"--config.file={file}")


def test_every_setting_says_what_it_does():
    assert [setting.flag for setting in SETTINGS.values() if not setting.help] == []
