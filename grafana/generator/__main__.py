"""Writes the dashboards: `python -m grafana.generator DIR`."""

import sys
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from . import access_point, capacity, central_manager, execute_points, exporter, pool, users

for module in (pool, access_point, execute_points, central_manager, users, capacity, exporter):
    dashboard = module.DASHBOARD
    text = JSONEncoder(sort_keys=True, indent=2).encode(dashboard)
    (Path(sys.argv[1]) / f"{dashboard.uid}.json").write_text(f"{text}\n")
