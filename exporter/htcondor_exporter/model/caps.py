"""How many values of a label keep their name in one family."""

DEFAULT_CAPS = {
    "user": 2500,
    "submitter": 5000,
    "group": 1000,
    "machine": 6000,
    "name": 20_000,
    "schedd": 1000,
    "protocol": 20,
    "model": 100,
    "version": 100,
}
