import re
import string

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from htcondor_exporter.formats.text import (
    _SECRETS,
    REMOVED,
    _may_hold_a_secret,
    is_verbatim,
    quote,
    quote_all,
    redact,
)

ADDRESS = "<192.0.2.7:9618?addrs=192.0.2.7-9618&sock=startd_1_a>"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f'claim {ADDRESS}#1790000000#12#[Encryption="YES";Integrity="YES";]5ecre7 failed', "#12#"),
        (f"claim {ADDRESS}#1790000000#12#5ecre7 failed", " failed"),
        ('session [Encryption="NO";CryptoMethods="AES";]5ecre7 ends', " ends"),
        ("token eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0.5ecre7 has expired", " has expired"),
        ("GET https://mira:5ecre7@data.example.org/in.db: 403", "@data.example.org/in.db: 403"),
        ("GET https://mira:a@5ecre7@data.example.org/in.db", "@data.example.org/in.db"),
        ("GET https://mira:a/5ecre7@data.example.org/in.db", "@data.example.org/in.db"),
        ("GET https://5ecre7@git.example.org/x", "@git.example.org/x"),
        ("via https%3A%2F%2Fmira%3A5ecre7%40data.example.org%2Fin.db", "%40data.example.org%2Fin.db"),
        ("(URL = s3://bucket/in.db?X-Amz-Credential=5ecre7&a=b): 403", "): 403"),
        ("sent Authorization: Basic 5ecre7 to it", " to it"),
        ("sent bearer 5ecre7aaaaaaaaaaaaaaaa to it", " to it"),
        ("env DB_PASSWORD=5ecre7 HOME=/home/mira", "HOME=/home/mira"),
        ('Password = "two 5ecre7" is set', " is set"),
        ('{"access_token": "5ecre7", "user": "mira"}', "mira"),
        ("{'access_token': '5ecre7', 'user': 'mira'}", "mira"),
        ("sent X-Auth-Token: 5ecre7aaaaaaaaaaaaaaaa to it", " to it"),
        ("ran curl -s -u mira:5ecre7 https://example.org", " https://example.org"),
        ("AWS_SECRET_ACCESS_KEY=5ecre7", "AWS_SECRET_ACCESS_KEY"),
        ("ran tool --password 5ecre7 in.db", " in.db"),
        ("-----BEGIN RSA PRIVATE KEY-----\n5ecre7\n-----END RSA PRIVATE KEY-----", "BEGIN"),
    ],
)
def test_a_secret_is_removed_and_its_surroundings_stay(text, kept):
    assert "5ecre7" not in quote(text)
    assert kept in quote(text)
    assert not is_verbatim(quote(text))


@pytest.mark.parametrize(
    "text",
    [
        f"Failed to connect to {ADDRESS}: errno = 111",
        f"match {ADDRESS}#1790000000#12#... for mira@example.org",
        "AUTHENTICATE:1004:Failed to authenticate using TOKEN|PASSWORD: no key",
        "reading osdf:///ns/in.db and https://example.org:8443/a@b: (errno 2) No such file",
        "cannot read token: /etc/condor/tokens.d/node17-2026, bad token: signature mismatch",
        "via https%3A%2F%2Fexample.org%2Fmira%40example.org",
        "Failed to open '/home/mira/bearer_token': No such file",
        "/home/mira/two  spaces/<b>é</b>",
    ],
)
def test_ordinary_text_stays_as_it_is(text):
    assert quote(text) == text


def test_a_long_reason_keeps_both_ends_and_no_half_of_a_secret():
    for padding in range(200, 300, 7):
        shown = quote("start " + "x" * padding + " https://u:5ecre75ecre7@h/ " + "y " * 400 + "errno 2")
        assert shown.startswith("start ")
        assert shown.endswith("errno 2")
        assert len(shown) <= 500
        assert "5e" not in shown


def test_it_is_one_line_that_steers_no_terminal():
    assert quote("a\r\n\tb\x1b[2J\u202ec\n") == "a b\ufffd[2J\ufffdc"


@pytest.mark.parametrize("secret", _SECRETS, ids=range(len(_SECRETS)))
@settings(max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_no_text_with_a_secret_is_spared_the_search(secret, data):
    # Without its look-aheads a pattern matches more, and examples of it are quick to make.
    wider = re.sub(r"\(\?<?[=!](?:[^()]|\([^()]*\))*\)|\\b", "", secret.pattern)
    assert _may_hold_a_secret(data.draw(st.from_regex(wider, fullmatch=True, alphabet=string.printable)))


def test_a_secret_is_found_under_a_name_that_only_unicode_takes_for_the_same():
    assert redact("pa\u017f\u017fword=5ecre7").endswith(f"={REMOVED}")


@given(st.lists(st.sampled_from(["a", " b ", "", "a\tb", "\x1b", "é", "token=5ecre7", "x" * 499, "x" * 501])))
def test_texts_are_quoted_together_as_they_are_alone(values):
    texts = {str(number): value for number, value in enumerate(values)}
    assert quote_all(texts) == {name: quote(value) for name, value in texts.items()}
