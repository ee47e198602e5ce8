"""The kinds of panel. One that is empty could not see, and says so: good news is always a value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, timeseries
from grafana_foundation_sdk.builders import stat as stats
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from htcondor_exporter.assets.dashboards.promql import collector_behind, zero_if

Panel = stats.Panel | timeseries.Panel | tables.Panel
_P = TypeVar("_P", stats.Panel, timeseries.Panel, tables.Panel)

DATASOURCE = kinds.DataSourceRef("prometheus", "${datasource}")
FIRST_COLUMN = "<first column>"
"""In a later column's query, the rows that the table shows. It spares reading a long range once more."""
_ROWS = 20
_WIDTHS = {
    "pool": 80,
    "alertname": 250,
    "dashboard": 130,
    "status": 80,
    "event": 220,
    "submitter": 240,
    "run_there": 340,
    "meaning": 340,
}
_GREY = "#6e7079"
_COLORS = {
    "green": ("running", "claimed", "busy", "success", "done", "started", "matches", "completed"),
    "blue": ("idle", "unclaimed", "submitted", "queued", "success_unchecked"),
    "yellow": ("wanted by idle jobs", "jobs considered", "runs ended", "preempting", "interrupted"),
    "orange": ("stalled", "held", "draining", "drained", "exit_nonzero", "rejections"),
    "red": ("failing", "stranded", "failed", "signal", "lost"),
    "purple": ("owner", "empty_output"),
    _GREY: ("limit", "offline", "none", "unready"),
}


@dataclass(frozen=True)
class Limits:
    """Where a value turns orange and red. With `low`, it does so below them."""

    warning: float | None = None
    critical: float | None = None
    low: bool = False

    def steps(self, good: str = "green") -> dashboard.ThresholdsConfig:
        marks = sorted(
            (at, c) for at, c in ((self.warning, "orange"), (self.critical, "red")) if at is not None
        )
        colors = [color for _, color in marks]
        colors = [*colors, good] if self.low else [good, *colors]
        steps = map(models.Threshold, [None, *(at for at, _ in marks)], colors)
        return dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(list(steps))


ANY_WARNS = Limits(warning=1)
ANY_IS_BAD = Limits(critical=1)


@dataclass(frozen=True)
class Column:
    title: str
    query: str
    unit: str = "short"
    limits: Limits | None = None
    words: Mapping[float | str, tuple[str, str]] = field(default_factory=dict)
    """Values to show as a word instead, each with its colour."""


def stat(
    title: str,
    description: str,
    query: str,
    limits: Limits | None = None,
    *,
    unit: str = "short",
    empty: str = "Not seen",
    see: str = "",
) -> stats.Panel:
    """A value at the end of the time range. With `limits` it is a verdict, on a coloured ground."""
    unknown = models.DashboardSpecialValueMapOptions(
        models.SpecialValueMatch.NULL_AND_NAN, models.ValueMappingResult(empty, _GREY)
    )
    panel = (
        _described(stats.Panel(), title, description, unit, empty)
        .height(3)
        .with_target(_target(0, query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .color_mode(kinds.BigValueColorMode.BACKGROUND_SOLID if limits else kinds.BigValueColorMode.VALUE)
        .text(common.VizTextDisplayOptions().value_size(30))
        .thresholds(limits.steps() if limits else Limits().steps("text"))
        .mappings([models.SpecialValueMap(unknown)])
    )
    return panel.data_links([link(see)]) if see else panel


def graph(
    title: str,
    description: str,
    queries: Mapping[str, str],
    limits: Limits | None = None,
    *,
    unit: str = "short",
    stacked: bool = False,
    empty: str = "",
) -> timeseries.Panel:
    """`queries` are keyed by their legend, and `limits` are drawn as lines."""
    stacking = kinds.StackingMode.NORMAL if stacked else kinds.StackingMode.NONE
    lines = kinds.GraphThresholdsStyleMode.DASHED if limits else kinds.GraphThresholdsStyleMode.OFF
    panel = (
        _described(timeseries.Panel(), title, description, unit, empty or _unseen(*queries.values()))
        .height(7)
        .min(0)
        .axis_soft_max(1)
        .fill_opacity(45 if stacked else 8)
        .show_points(kinds.VisibilityMode.NEVER)
        .stacking(common.StackingConfig().mode(stacking))
        .legend(common.VizLegendOptions().show_legend(True).display_mode(kinds.LegendDisplayMode.LIST))
        .tooltip(
            common.VizTooltipOptions().mode(kinds.TooltipDisplayMode.MULTI).sort(kinds.SortOrder.DESCENDING)
        )
        .thresholds((limits or Limits()).steps("transparent"))
        .thresholds_style(common.GraphThresholdsStyleConfig().mode(lines))
    )
    for index, (legend, query) in enumerate(queries.items()):
        panel.with_target(_target(index, query).range().legend_format(legend))
    for color, names in _COLORS.items():
        panel.override_by_regexp(
            f"/^({'|'.join(names)})$/", _settings(color={"mode": "fixed", "fixedColor": color})
        )
    return panel


def those_above_zero(label: str, series: str) -> dict[str, str]:
    """A graph's queries for a label of many values that are mostly 0. The total shows that they are."""
    return {f"{{{{{label}}}}}": f"sum by ({label}) ({series}) > 0", "none": f"sum({series}) == 0"}


def table(
    title: str,
    description: str,
    labels: Sequence[str],
    *columns: Column,
    links: Mapping[str, dashboard.DashboardLink] | None = None,
    all_clear: tuple[str, str] | None = None,
    ascending: bool = False,
    empty: str = "",
) -> tables.Panel:
    """The worst rows by the first column. Each query is cut down to `labels`, by its maximum.

    `all_clear` is a sentence to show in place of no rows, and a query that has data if that can be known.
    """
    by = f"by ({', '.join(('pool', *labels))})"
    first, *others = columns
    rows = (
        f"bottomk({_ROWS}, min {by} ({first.query}))"
        if ascending
        else f"topk({_ROWS}, max {by} ({first.query}))"
    )
    queries = [rows]
    for column in others:
        values_of_rows = f"max {by} ({column.query.replace(FIRST_COLUMN, rows)})"
        queries.append(values_of_rows if FIRST_COLUMN in column.query else f"{values_of_rows} and {rows}")
    if all_clear:
        sentence, evidence = all_clear
        queries[0] += f' or on () label_replace({zero_if(evidence)}, "all_clear", "{sentence}", "", "")'

    values = {f"Value #{_reference(index)}": column.title for index, column in enumerate(columns)}
    names = {label: _heading(label) for label in ("all_clear", "pool", *labels)} | values
    arrangement = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate(names)} | {"Value": len(names)},
        "renameByName": names | {"Value": first.title},
    }
    panel = (
        # The unit of the labels' columns: under any other, the user 10001 would show as "10.0 K".
        _described(tables.Panel(), title, description, "string", empty or _unseen(first.query))
        .height(6)
        .min_width(70)
        .cell_height(kinds.TableCellHeight.SM)
        .with_transformation(models.DataTransformerConfig("merge", options={}))
        .with_transformation(models.DataTransformerConfig("organize", options=arrangement))
        .sort_by([common.TableSortByFieldState().display_name(first.title).desc(not ascending)])
        .override_by_regexp("/.*/", _settings(noValue="-"))
        .override_by_name(_heading("all_clear"), _colored(Limits()))
    )
    for index, (column, query) in enumerate(zip(columns, queries, strict=True)):
        panel.with_target(_target(index, query).instant().format(PromQueryFormat.TABLE))
        panel.override_by_name(column.title, _looks(column))
    for label in filter(_WIDTHS.__contains__, names):
        panel.override_by_name(_heading(label), _settings(**{"custom.width": _WIDTHS[label]}))
    for label, target in (links or {}).items():
        panel.override_by_name(_heading(label), _settings(links=[target.build()]))
    return panel


def link(name: str, **variables: str) -> dashboard.DashboardLink:
    """To the dashboard htcondor-NAME, with each variable set from the table's column of that label."""
    chosen = [f"var-{each}=${{__data.fields.{label}:percentencode}}" for each, label in variables.items()]
    kept = ["${datasource:queryparam}", "${pool:queryparam}", "${job:queryparam}", "${__url_time_range}"]
    return dashboard.DashboardLink("Look closer").url(f"/d/htcondor-{name}?{'&'.join(chosen + kept)}")


def _described(panel: _P, title: str, description: str, unit: str, empty: str) -> _P:
    return panel.title(title).description(description).unit(unit).no_value(empty).datasource(DATASOURCE)


def _unseen(query: str, *_: str) -> str:
    if collector := collector_behind(query):
        return f"Not seen: no exporter's {collector} collector reports this"
    return "Not seen: no exporter reports this, or the recording rules are not loaded"


def _target(index: int, query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(_reference(index)).expr(query).datasource(DATASOURCE)


def _reference(index: int) -> str:
    return chr(ord("A") + index)


def _heading(label: str) -> str:
    return label.replace("alertname", "alert").replace("_", " ").capitalize()


def _settings(**properties: object) -> list[models.DynamicConfigValue]:
    return [models.DynamicConfigValue(name, value) for name, value in properties.items()]


def _colored(limits: Limits) -> list[models.DynamicConfigValue]:
    return _settings(thresholds=limits.steps().build(), **{"custom.cellOptions": {"type": "color-text"}})


def _looks(column: Column) -> list[models.DynamicConfigValue]:
    words = {str(value): models.ValueMappingResult(*word) for value, word in column.words.items()}
    looks = _settings(unit=column.unit, **{"custom.width": max(90, 8 * len(column.title) + 40)})
    if words:
        looks += _settings(mappings=[models.ValueMap(words)])
    return looks + (_colored(column.limits or Limits()) if column.limits or words else [])
