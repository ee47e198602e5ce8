"""The `process_*` series that every Prometheus exporter serves about itself."""

from prometheus_client import ProcessCollector

from htcondor_exporter.model.metrics import Counter, Gauge, Sample

METRICS = (
    Counter("process_cpu_seconds_total", "CPU time of the exporter's main process, without its workers."),
    Gauge("process_resident_memory_bytes", "Resident memory of the exporter's main process."),
    Gauge("process_virtual_memory_bytes", "Virtual memory of the exporter's main process."),
    Gauge("process_open_fds", "Open file descriptors of the exporter's main process."),
    Gauge("process_max_fds", "The soft limit on file descriptors of the exporter's main process."),
    Gauge("process_start_time_seconds", "When the exporter started."),
)


def process_samples() -> list[Sample]:
    values = {
        sample.name: sample.value
        for family in ProcessCollector(registry=None).collect()
        for sample in family.samples
    }
    return [metric(values[metric.name]) for metric in METRICS if metric.name in values]
