"""What `assets` writes: the alert rules, the dashboards and the reference pages."""
