apiVersion: v2
name: htcondor-exporter
description: A Prometheus exporter for HTCondor, with its rules and dashboards
version: 0.1.0
appVersion: 0.1.0
