"""The `negotiator` collector and its helper."""
