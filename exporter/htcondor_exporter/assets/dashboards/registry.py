"""Lists the dashboards, and renders them as Grafana's JSON."""

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from htcondor_exporter.assets.dashboards import (
    access_point,
    capacity,
    central_manager,
    execute_points,
    exporter,
    hours,
    pool,
    users,
)
from htcondor_exporter.assets.dashboards.site import Site

_MODULES = (pool, access_point, execute_points, central_manager, users, capacity, hours, exporter)


def render_dashboards(site: Site) -> dict[str, str]:
    """The text of each dashboard's file, by its name."""
    encoder = JSONEncoder(sort_keys=True, indent=2)
    dashboards = (module.dashboard(site) for module in _MODULES)
    return {f"{dashboard.uid}.json": f"{encoder.encode(dashboard)}\n" for dashboard in dashboards}
