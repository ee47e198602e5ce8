"""Makes text from logs, ads and file names safe to show: no secrets, no terminal escapes, not too long."""

import re
from collections.abc import Mapping

REMOVED = "[removed]"
CUT = " [...] "
UNPRINTABLE = "\ufffd"

_LONGEST_QUOTE = 500
_LONGEST_SEARCHED = 4000
"""Less than the length at which an ad's text is cut, so that such a cut end is never shown."""
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret|token|signature|authz|(?:api|access|secret|private)[_-]?key)"
)

# In each pattern, what follows the first group is the secret. In lower case, every match must hold one of
# the words of its key: a text that has none is not searched.
_SECRETS_BY_SIGN = {
    # A claim id is <address>#start#sequence#[session]key. HTCondor itself logs it as far as the sequence.
    "#": [r"(#\d{1,20}#\d{1,20}#)(?!\.\.\.)(?:\[[^\]]*\]?)?\w*"],
    "[": [r"(\[(?=[^\[\]]*(?:Encryption|Integrity|CryptoMethods)=)[^\[\]]*\])\w+"],
    "eyj": [r"()eyJ[\w-]{8,}(?:\.[\w-]*){0,4}"],  # IDTOKENS and SciTokens are JSON web tokens.
    "://": [
        r"(://)[^\s/?#]+(?=@)",
        r"(://[^\s/:@]+:)(?!\d*/)[^\s@]+(?=@)",  # A password with a slash in it.
        r"(://[^\s?]{0,2000}\?)[^\s\"']*[^\s\"'.,:;)]",
    ],
    # A URL that is itself percent-encoded, as a parameter of another.
    "%2f": [r"(?i)(%3A%2F%2F)(?:(?!%2F)[^\s/?#&])+(?=%40)"],
    "authorization: bearer": [r"(?i)(\bAuthorization: *(?:\w+ +)?|\bBearer +(?=[\w.~+/=-]{16}))[^\s\"']+"],
    "pass secret token signature authz key": [
        rf"(?i)({_SECRET_NAME}\\?[\"']?(?: *= *|\": *|': *(?=')))(?:\\?\"[^\"]*\"?|'[^']*'?|[^\s,;&]+)",
        r"(?i)(\bpassword: +(?=\S*[\d_])|(?<!\S)--(?:password|token) +)\S+",
        r"(?i)((?:token|secret|api[_-]?key): +(?=[\w.~+=-]{16})(?=[^\s/]*\d))\S+",
    ],
    "curl": [r"(\bcurl\b.{0,300}? (?:-u|--user) +[^\s:]+:)\S+"],
    "-----": [r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[\s\S]*"],
}
_SECRETS = tuple(re.compile(pattern) for patterns in _SECRETS_BY_SIGN.values() for pattern in patterns)
_SIGNS = tuple(sign for signs in _SECRETS_BY_SIGN for sign in signs.split())
_LINE_BREAKS = re.compile(r" *[\t\r\n]\s*")


def printable(text: str) -> str:
    """A file's name or a log's text must not steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else UNPRINTABLE for c in text)


def redact(text: str) -> str:
    """Removes claim ids, tokens, passwords and the queries of URLs."""
    if _may_hold_a_secret(text):
        for secret in _SECRETS:
            text = secret.sub(rf"\1{REMOVED}", text)
    return text


def quote(text: str, longest: int = _LONGEST_QUOTE) -> str:
    """A reason or an error as it may be shown: on one line, without secrets, and cut short.

    Give it the whole text: a secret that was cut in two is no longer recognised. The cut is made in the
    middle, since HTCondor puts the file's name and the errno at the end.
    """
    whole_words = text if len(text) <= _LONGEST_SEARCHED else text[:_LONGEST_SEARCHED].rsplit(" ", 1)[0]
    has_its_end, text = whole_words == text, redact(_LINE_BREAKS.sub(" ", whole_words).strip())
    if not has_its_end:
        text = text[: longest - len(CUT)] + CUT.rstrip()
    elif len(text) > longest:
        half = (longest - len(CUT)) // 2
        text = text[:half] + CUT + text[-half:]
    return printable(text)


def quote_all(texts: Mapping[str, str]) -> dict[str, str]:
    """`quote` of each. Most need no change, which one look at all of them shows."""
    joined = " ".join(texts.values())
    is_plain = len(joined) <= _LONGEST_QUOTE and joined.isprintable() and not _may_hold_a_secret(joined)
    return dict(zip(texts, map(str.strip if is_plain else quote, texts.values()), strict=True))


def is_verbatim(text: str) -> bool:
    """Whether `quote` has left it as it was, so that a command may be given it."""
    return not any(mark in text for mark in (REMOVED, CUT.strip(), UNPRINTABLE))


def _may_hold_a_secret(text: str) -> bool:
    # Outside ASCII, `(?i)` takes letters for the same that `lower` does not.
    return not text.isascii() or any(map(text.lower().__contains__, _SIGNS))
