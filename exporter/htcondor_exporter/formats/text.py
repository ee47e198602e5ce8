"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """A file's name or a log's text must not steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text)
