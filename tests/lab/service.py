"""What pools, exporters and Prometheus servers share."""


class Service:
    """A `with` calls `start`, and then `close`, also when the start fails."""

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()
