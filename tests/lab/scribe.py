"""Writes a daemon log as HTCondor does, and so knows the true count of what is in it."""

import contextlib
import threading
import time

EVENTS = "htcondor_log_events_total"
_SLOW_DNS = "WARNING: Saw slow DNS query, which may impact entire system: getaddrinfo(n{}) took 3.0 seconds."


class Scribe:
    """Each line that `write` adds is one `slow_dns` event, which counts in any log."""

    def __init__(self, path, log=None):
        self.path = path
        self.log = log or path.name
        self.events = 0
        self.rotations = 0
        self.append(b"")

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def write(self, count=1):
        stamp, first = self._stamp(), self.events
        self.events += count
        self.append("".join(f"{stamp} {_SLOW_DNS.format(n)}\n" for n in range(first, self.events)).encode())

    def rotate(self, suffix="old"):
        saved = self.path.with_name(f"{self.path.name}.{suffix}")
        self.append(f'{self._stamp()} Saving log file to "{saved}"\n'.encode())
        self.path.rename(saved)
        self.append(f"{self._stamp()} Now in new log file {self.path}\n".encode())
        self.rotations += 1

    @contextlib.contextmanager
    def storm(self, suffix=lambda: "old"):
        """Write up to 500 lines a second, and rotate every two or three seconds."""
        stop = threading.Event()

        def blow():
            while not stop.is_set():
                for _ in range(40):
                    self.write(25)
                    stop.wait(0.05)
                if not stop.is_set():
                    self.rotate(suffix())

        thread = threading.Thread(target=blow)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def counted(self, page):
        return page.value(EVENTS, log=self.log, event="slow_dns")

    def gaps(self, page):
        return page.value("htcondor_log_gaps_total", log=self.log)

    def wait_until_counted(self, exporter, *, gaps=0, timeout=120):
        """Write one more line, and return the page on which each has counted once."""
        __tracebackhide__ = True
        self.write()
        page = exporter.wait_for(self.counted, lambda count: count >= self.events, timeout=timeout)
        found, truth = (self.counted(page), self.gaps(page)), (self.events, gaps)
        assert found == truth, (
            f"events and gaps of {self.log} are {found}, not {truth}\n{exporter.log[-3000:]}"
        )
        return page

    def _stamp(self):
        return time.strftime("%m/%d/%y %H:%M:%S")
