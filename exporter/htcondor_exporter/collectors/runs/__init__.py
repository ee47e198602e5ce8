"""Accounts for the core-hours and GPU-hours of ended runs, and for their waits and transfers."""
