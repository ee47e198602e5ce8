"""Schedules the sources, hands their records to collectors, saves the state and publishes the page."""
