"""Makes the reference pages of the manual from the declarations of metrics, settings and messages."""

from collections.abc import Iterable, Iterator, Sequence

from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.formats.catalog import CATALOG
from htcondor_exporter.formats.message import Concern
from htcondor_exporter.model.metrics import Histogram, Metric
from htcondor_exporter.runtime.own_metrics import OWN_METRICS
from htcondor_exporter.settings.schema import SETTINGS, summary

_GENERATED = "<!-- Written by `make reference`; edit the declarations instead. -->"


def pages() -> dict[str, str]:
    return {
        "metrics.md": "\n".join(_metrics()),
        "settings.md": "\n".join(_settings()),
        "log-messages.md": "\n".join(_log_messages()),
    }


def _metrics() -> Iterator[str]:
    yield f"{_GENERATED}\n# Metrics\n"
    yield "A value that is not known is absent, never 0. [Running](running.md) explains the labels.\n"
    yield "## Always on\n"
    yield from _metric_table(OWN_METRICS)
    for collector in COLLECTORS:
        yield f"## `{collector.name}`\n"
        yield summary(collector) + ("\n" if collector.on_by_default else " Off by default.\n")
        if metrics := getattr(collector, "metrics", ()):
            yield from _metric_table(metrics)


def _metric_table(metrics: Iterable[Metric]) -> Iterator[str]:
    def meaning(metric: Metric) -> str:
        if isinstance(metric, Histogram):
            return f"{metric.help} Bounds: {', '.join(f'{bound:.12g}' for bound in metric.bounds)}."
        return metric.help

    rows = [
        (f"`{m.name}`", m.kind, ", ".join(f"`{label}`" for label in m.labels), meaning(m)) for m in metrics
    ]
    return _table(("Metric", "Type", "Labels", "Meaning"), rows)


def _settings() -> Iterator[str]:
    yield f"{_GENERATED}\n# Settings\n"
    yield "A flag beats the YAML file, which beats the default. [Running](running.md) has examples.\n"
    rows = [
        (
            f"`{setting.flag}`" if setting.is_plain else "",
            f"`{'.'.join(setting.key)}`",
            setting.default_text,
            setting.help
            + (f" One of: {', '.join(setting.choices)}." if setting.choices else "")
            + (" A list." if setting.is_list else ""),
        )
        for setting in SETTINGS.values()
    ]
    yield from _table(("Flag", "YAML key", "Default", "Meaning"), rows)


def _log_messages() -> Iterator[str]:
    def finding(concern: Concern | None) -> str:
        if concern is None:
            return ""
        if concern.warning_after:
            return f"notice; warning after {concern.warning_after / 60:g} min"
        return "notice; warning in a replay" if concern.severity == "job" else concern.severity

    yield f"{_GENERATED}\n# Log messages\n"
    yield (
        "These are the values of the `event` label of `htcondor_log_events_total`. [Logs](logs.md) explains "
        "how they are counted.\n"
    )
    rows = [
        (f"`{each.event}`", ", ".join(each.logs) or "any", finding(each.concern), each.meaning)
        for each in CATALOG
        if each.counted
    ]
    yield from _table(("Event", "Log", "Finding", "Meaning"), sorted(rows))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for row in (headings, ["---"] * len(headings), *rows):
        yield "| " + " | ".join(cell.replace("|", "\\|").replace("<", "&lt;") for cell in row) + " |"
    yield ""
