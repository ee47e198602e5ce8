"""Builds the dashboards. Each has a module of its own, which lists its questions and their panels."""
