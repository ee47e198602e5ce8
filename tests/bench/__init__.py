"""`make bench`: the exporter beside its peers. Benchmarks, not tests: only a wrong answer fails one."""
