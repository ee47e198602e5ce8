"""A page of metrics, parsed."""

from prometheus_client.parser import text_string_to_metric_families


class Page:
    """Names are given in full. Labels select: a series may have more than those that are asked for."""

    def __init__(self, text):
        self.text = text
        self.samples = [each for family in text_string_to_metric_families(text) for each in family.samples]

    def __repr__(self):
        return f"<Page of {len(self.samples)} samples>"

    def series(self, metric, /, **labels):
        """The matching samples, each with `.labels` and `.value`."""
        return [
            each for each in self.samples if each.name == metric and labels.items() <= each.labels.items()
        ]

    def value(self, metric, /, **labels):
        """The value of the one matching series, or None if it is absent."""
        found = self.series(metric, **labels)
        assert len(found) <= 1, f"several series of {metric} match: {[each.labels for each in found]}"
        return found[0].value if found else None

    def sum(self, metric, /, **labels):
        """The sum of the matching series; 0 if there is none."""
        return sum(each.value for each in self.series(metric, **labels))

    def by(self, metric, label, /, **labels):
        """The matching series, summed by one label: {"schedd": 3.0, ...}."""
        keys = {each.labels[label] for each in self.series(metric, **labels)}
        return {key: self.sum(metric, **labels | {label: key}) for key in sorted(keys)}
