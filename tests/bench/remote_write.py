"""Gives a Prometheus a past, by its remote write protocol.

The messages are put together here, so that thousands of series can share the bytes of their samples.
A protobuf library would encode each of 200 million samples anew.
"""

import functools
import struct
from urllib.request import ProxyHandler, Request, build_opener

FLAGS = (
    "--web.enable-remote-write-receiver",
    # Prometheus takes no sample that is older than half a block.
    "--storage.tsdb.min-block-duration=100d",
    "--storage.tsdb.max-block-duration=100d",
)
_BYTES_AT_ONCE = 8_000_000
_HEADERS = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}


def samples(times, values):
    """For `write`. `times` is a range of seconds, and `values` one number for all, or one for each."""
    if isinstance(values, float | int):
        return _before_a_time(values).join([b"", *_encoded(times)])
    return b"".join(_before_a_time(value) + time for value, time in zip(values, _encoded(times), strict=True))


def write(prometheus, series):
    """`series` gives (labels, samples), with the name as the label `__name__`."""
    batch = bytearray()
    for labels, encoded in series:
        pairs = (_field(1, key.encode()) + _field(2, labels[key].encode()) for key in sorted(labels))
        batch += _field(1, b"".join(_field(1, pair) for pair in pairs) + encoded)
        if len(batch) > _BYTES_AT_ONCE:
            _send(prometheus, batch)
            batch.clear()
    if batch:
        _send(prometheus, batch)


def _send(prometheus, message):
    # Snappy's form for one run of bytes that is not compressed.
    body = _varint(len(message)) + b"\xfc" + struct.pack("<I", len(message) - 1) + message
    build_opener(ProxyHandler({})).open(Request(f"{prometheus.url}/api/v1/write", body, _HEADERS)).close()


def _field(number, content):
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _varint(number):
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def _before_a_time(value):
    # A time in milliseconds takes six bytes until 2109, so a sample takes 16.
    return b"\x12\x10\x09" + struct.pack("<d", value) + b"\x10"


@functools.cache
def _encoded(times):
    return [_varint(seconds * 1000) for seconds in times]
