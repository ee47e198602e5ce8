"""A dashboard as a list of questions, each with the lines of panels that answer it."""

from collections.abc import Mapping, Sequence
from itertools import count

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as models

from htcondor_exporter.assets.dashboards.panels import DATASOURCE, Panel
from htcondor_exporter.assets.dashboards.promql import POOL

Lines = Sequence[Sequence[Panel]]
"""The answer to a question. The panels of a line share its width."""

_WIDTH = 24
_EXPORTERS = "htcondor_exporter_build_info"


def board(
    name: str,
    title: str,
    description: str,
    questions: Mapping[str, Lines],
    *,
    variables: Mapping[str, str] | None = None,
    span: str = "3h",
    refresh: str = "1m",
) -> models.Dashboard:
    """`variables` gives, for each label to choose by, the series that have its values."""
    others = (
        dashboard.DashboardLink("HTCondor")
        .type(models.DashboardLinkType.DASHBOARDS)
        .tags(["htcondor"])
        .include_vars(True)
        .keep_time(name != "capacity")
    )
    built = (
        dashboard.Dashboard(f"HTCondor / {title}")
        .uid(f"htcondor-{name}")
        .description(description)
        .tags(["htcondor"])
        .readonly()
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .time(f"now-{span}", "now")
        .refresh(refresh)
        .link(others)
        .with_variable(_datasource_variable())
        .with_variable(_variable("pool", _EXPORTERS))
    )
    for label, series in (variables or {}).items():
        built.with_variable(_variable(label, series))
    # All is the listed jobs alone: another job's `up` may have the same `instance`.
    built.with_variable(_variable("job", f"{_EXPORTERS}{{{POOL}}}", everything=None))
    built.with_variable(_variable("instance", f'{_EXPORTERS}{{{POOL}, job=~"$job"}}', everything=".+"))

    ids = count(1)
    for question, lines in questions.items():
        built.with_row(dashboard.Row(question).id(next(ids)))
        for line in lines:
            width, spare = divmod(_WIDTH, len(line))
            height = max((panel.build().grid_pos or models.GridPos()).h for panel in line)
            for index, panel in enumerate(line):
                built.with_panel(panel.id(next(ids)).span(width + (index < spare)).height(height))
    finished = built.build()
    for link in finished.links or ():
        # The SDK's default hides them in a menu.
        link.placement = None  # type: ignore[assignment]
    return finished


def _datasource_variable() -> dashboard.DatasourceVariable:
    """Without `current`, Grafana takes the first data source in the alphabet instead of the default one."""
    return (
        dashboard.DatasourceVariable("datasource")
        .label("Data source")
        .type("prometheus")
        .current(models.VariableOption(True, "default", "default"))
    )


def _variable(label: str, series: str, everything: str | None = ".*") -> dashboard.QueryVariable:
    """`everything` is what All stands for. `.*` also matches a series without the label, as `pool` needs."""
    variable = (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .current(models.VariableOption(True, "All", "$__all"))
    )
    return variable.all_value(everything) if everything else variable
