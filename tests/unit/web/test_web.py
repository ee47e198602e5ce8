"""The real server on loopback, before a page that says "ok"."""

import base64
import contextlib
import http.client
import json
import os
import select
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import bcrypt
import pytest
import trustme

from htcondor_exporter.cli.main import main
from htcondor_exporter.cli.serve import web_guard
from htcondor_exporter.settings.loading import load_settings
from htcondor_exporter.web.connections import Limits
from htcondor_exporter.web.routes import Response
from htcondor_exporter.web.server import ListenAddress, Server
from lab import wait_until

CA, OTHER_CA = trustme.CA(), trustme.CA()
HASH = bcrypt.hashpw("pässword".encode(), bcrypt.gensalt(4)).decode()
TLS = {"cert_file": "server.crt", "key_file": "server.key"}
MUTUAL = TLS | {"client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "ca.crt"}
USERS = {"basic_auth_users": {"prometheus": HASH}}
RIGHT = "prometheus:pässword"
LARGE = bytes(32 << 20)


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "web.yml"
        self.server = None
        CA.cert_pem.write_to_path(folder / "ca.crt")
        self.issue(CA)

    def issue(self, authority):
        issued = authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(self.folder / "server.crt")
        issued.private_key_pem.write_to_path(self.folder / "server.key")

    def write(self, config):
        self.file.write_text(config if isinstance(config, str) else json.dumps(config))

    def start(self, config="", host="127.0.0.1", **limits):
        self.write(config)
        guard = web_guard(load_settings(None, {("web", "config_file"): str(self.file)}))
        self.server = Server(ListenAddress(host, 0), guard, Limits(**limits))
        self.server.start(lambda request: Response(LARGE if request.path == "/large" else b"ok"))
        self.address = (host, self.server.address.port)

    def connect(self, context=None):
        if context:
            return http.client.HTTPSConnection(*self.address, context=context, timeout=30)
        return http.client.HTTPConnection(*self.address, timeout=30)

    def raw(self, sent=b""):
        connection = socket.create_connection(self.address, timeout=30)
        connection.sendall(sent)
        return connection

    def status(self, context=None, **options):
        with contextlib.closing(self.connect(context)) as connection:
            return status_on(connection, **options)


def status_on(connection, login=None, headers=None):
    """None if the connection is refused or dropped."""
    if login:
        headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
    try:
        connection.request("GET", "/", headers=headers or {})
        response = connection.getresponse()
    except (ConnectionError, ssl.SSLError):
        return None
    assert (response.read() == b"ok") == (response.status == 200)
    return response.status


def client(name=None, *, issuer=CA, trusts=CA):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusts.configure_trust(context)
    if name:
        issuer.issue_cert(name).configure_cert(context)
    return context


def read_to_end(connection):
    received = bytearray()
    with connection, contextlib.suppress(ConnectionResetError):
        while part := connection.recv(1 << 20):
            received += part
    return received


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    if site.server:
        site.server.socket.shutdown(socket.SHUT_RDWR)  # wakes the loop
        site.server.shutdown()
        site.server.server_close()


def test_ipv6(site):
    try:
        site.start(host="::1")
    except OSError:
        pytest.skip("no IPv6 on loopback")
    assert site.status() == 200


@pytest.mark.parametrize("prefix", ["$2b$", "$2y$", "$2a$"])
def test_passwords(site, prefix):
    site.start({"basic_auth_users": {"prometheus": prefix + HASH[4:]}})
    for _ in range(2):
        assert site.status(login=RIGHT) == 200
        for wrong in (None, "prometheus:", "prometheus:no", "other:pässword", "prometheus:" + "x" * 100):
            assert site.status(login=wrong) == 401
    for malformed in ("Basic", "Basic !!!", "Basic é", "Bearer abcd"):
        assert site.status(headers={"Authorization": malformed}) == 401


def test_a_changed_password_ends_the_old_one(site):
    site.start(USERS)
    assert site.status(login=RIGHT) == 200
    site.write({"basic_auth_users": {"prometheus": bcrypt.hashpw(b"new", bcrypt.gensalt(4)).decode()}})
    assert (site.status(login=RIGHT), site.status(login="prometheus:new")) == (401, 200)


def test_fifty_scrapers_at_once(site):
    site.start({"tls_server_config": TLS} | USERS)
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(lambda _: site.status(client(), login=RIGHT), range(50))) == [200] * 50


def test_client_certificates(site):
    site.start({"tls_server_config": MUTUAL | {"client_allowed_sans": ["prometheus.test", "::1"]}})
    assert site.status(client("prometheus.test")) == 200
    assert site.status(client("::1")) == 200
    assert site.status(client("laptop.test")) == 403
    assert site.status(client("prometheus.test", issuer=OTHER_CA)) is None
    assert site.status(client()) is None
    assert site.status() is None


def test_an_inline_key_with_one_version_and_one_cipher(site):
    inline = {name: (site.folder / TLS[f"{name}_file"]).read_text() for name in ("cert", "key")}
    chosen = {"max_version": "TLS12", "cipher_suites": ["TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"]}
    site.start({"tls_server_config": inline | chosen})
    with contextlib.closing(site.connect(client())) as connection:
        assert status_on(connection) == 200
        assert connection.sock.cipher()[:2] == ("ECDHE-ECDSA-CHACHA20-POLY1305", "TLSv1.2")


def test_a_certificate_renews_without_a_restart(site):
    site.start({"tls_server_config": TLS})
    assert (site.status(client()), site.status(client(trusts=OTHER_CA))) == (200, None)
    site.issue(OTHER_CA)
    assert (site.status(client()), site.status(client(trusts=OTHER_CA))) == (None, 200)


def test_an_open_connection_does_not_outlive_its_authority(site):
    site.start({"tls_server_config": MUTUAL})
    with contextlib.closing(site.connect(client("a.test"))) as connection:
        assert [status_on(connection), status_on(connection)] == [200, 200]
        OTHER_CA.cert_pem.write_to_path(site.folder / "ca.crt")
        assert status_on(connection) is None
    assert site.status(client("a.test", issuer=OTHER_CA)) == 200


@pytest.mark.parametrize(
    "broken",
    [None, "", "{", {"tls_server_config": MUTUAL}, {"tls_server_config": TLS} | USERS, USERS],
    ids=["missing", "empty", "no YAML", "no passwords", "no client certificates", "no TLS"],
)
def test_a_broken_or_weaker_file_refuses_all_until_it_is_mended(site, broken, caplog):
    good = {"tls_server_config": MUTUAL} | USERS
    site.start(good)
    site.file.unlink() if broken is None else site.write(broken)
    assert site.status(client("a.test"), login=RIGHT) == 500
    assert site.status(client(), login=RIGHT) is None
    assert site.status(login=RIGHT) is None
    assert caplog.text.count("refusing all requests") == 1
    site.write(good)
    assert site.status(client("a.test"), login=RIGHT) == 200


def test_a_file_that_hangs_refuses_all_until_it_is_read(site, caplog):
    site.start(USERS)
    site.file.rename(site.folder / "kept")
    os.mkfifo(site.file)
    assert [site.status(login=RIGHT) for _ in range(3)] == [500] * 3
    assert caplog.text.count("is its file system hung?") == 1

    with site.file.open("w"):
        (site.folder / "kept").rename(site.file)
    wait_until(lambda: site.status(login=RIGHT) == 200)


def test_headers_and_rate_limit(site):
    headers = {"X-Frame-Options": "deny", "X-XSS-Protection": 0}
    site.start({"http_server_config": {"headers": headers}, "rate_limit": {"interval": "1h", "burst": 3}})
    assert b"\r\nX-Frame-Options: deny\r\n" in read_to_end(site.raw(b"GET / HTTP/1.0\r\n\r\n"))
    assert [site.status() for _ in range(3)] == [200, 200, 429]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"basic_auth_user": {}}, "unknown field `basic_auth_user`"),
        ({"basic_auth_users": {"a": "secret"}}, "the password of 'a' is no bcrypt hash"),
        ("basic_auth_users: {}\nbasic_auth_users: {}", "given twice"),
        ("[]", "Expected `object`"),
        ({"tls_server_config": {"cert_file": "server.crt"}}, "key_file or key is missing"),
        ({"tls_server_config": TLS | {"key_file": "gone"}}, "gone: No such file"),
        ({"tls_server_config": TLS | {"key": "secret", "key_file": ""}}, "no usable pair (not pem)"),
        ({"tls_server_config": TLS | {"cert_file": "ca.crt"}}, "no usable pair (key values mismatch)"),
        ({"tls_server_config": TLS | {"client_ca_file": "ca.crt"}}, "need a client_auth_type"),
        ({"tls_server_config": MUTUAL | {"client_ca_file": "server.key"}}, "holds no PEM certificate"),
        ({"tls_server_config": MUTUAL | {"client_auth_type": "RequestClientCert"}}, "RequestClientCert"),
        ({"tls_server_config": TLS | {"min_version": "TLS10"}}, "min_version"),
        ({"tls_server_config": TLS | {"cipher_suites": ["TLS_RSA_WITH_RC4_128_SHA"]}}, "RC4"),
        ({"tls_server_config": TLS | {"curve_preferences": ["X25519"]}}, "curve_preferences"),
        ({"http_server_config": {"headers": {"Server": "x"}}}, "'Server'"),
        ({"rate_limit": {"interval": "1s"}}, "burst"),
    ],
)
@pytest.mark.parametrize("flag", ["--config.check", "--web.listen-address=127.0.0.1:0"])
def test_a_bad_file_is_refused_by_name(site, capsys, config, message, flag):
    site.write(config)
    assert main([flag, f"--web.config.file={site.file}"]) == 2
    said = capsys.readouterr().err
    assert message in said
    assert str(site.folder) in said
    assert "secret" not in said


def test_bcrypt_is_loaded_only_for_passwords(site):
    program = "import sys, htcondor_exporter.cli.main as m; m.main(); print('bcrypt' in sys.modules)"
    for config, loaded in (({"tls_server_config": TLS}, b"False"), (USERS, b"True")):
        site.write(config)
        command = [sys.executable, "-c", program, "--config.check", f"--web.config.file={site.file}"]
        assert subprocess.check_output(command).splitlines() == [b"The settings are valid.", loaded]


@pytest.mark.parametrize("tls", [False, True])
def test_idle_connections_make_room_for_a_scrape(site, tls):
    site.start({"tls_server_config": TLS} if tls else "", connections=20, request_seconds=3600)
    idle = [site.raw() for _ in range(200)]
    assert site.status(client() if tls else None) == 200
    assert [read_to_end(connection) for connection in idle[:181]] == [b""] * 181
    for connection in idle[181:]:
        connection.setblocking(False)
        with connection, pytest.raises(BlockingIOError):
            connection.recv(1)


@pytest.mark.parametrize(
    ("config", "opening"),
    [
        ("", b"GET / HTTP/1.1\r\nSlow: "),
        ("", b"GET / HTTP/1.1\r\n\r\nGET /"),
        ({"tls_server_config": TLS}, b"\x16\x03\x01\x3f\xff"),
    ],
    ids=["headers", "a second request", "a handshake"],
)
def test_a_slow_drip_is_cut_off(site, config, opening):
    site.start(config, request_seconds=0.3)

    def drip(connection):
        for _ in range(1000):
            if select.select([connection], [], [], 0.02)[0]:
                connection.recv(4096)
            connection.sendall(b"a")

    with site.raw(opening) as connection, pytest.raises(ConnectionError):
        drip(connection)


def test_a_connection_that_rests_too_long_is_closed(site):
    site.start(idle_seconds=0.1, request_seconds=3600)
    assert read_to_end(site.raw(b"GET / HTTP/1.1\r\n\r\n")).endswith(b"ok")


def test_a_client_that_does_not_read_is_cut_off(site, caplog):
    caplog.set_level("DEBUG")
    site.start(response_seconds=0.2)
    connection = site.raw(b"GET /large HTTP/1.1\r\n\r\n")
    wait_until(lambda: "timed out" in caplog.text, interval=0.05)
    assert len(read_to_end(connection)) < len(LARGE)


def test_headers_are_bounded(site):
    site.start()
    assert site.status(headers={"Long": "x" * 15_000}) == 200
    assert read_to_end(site.raw(b"GET / HTTP/1.1\r\nLong: " + b"x" * 17_000)).startswith(b"HTTP/1.1 431")
    assert read_to_end(site.raw(b"GET /" + b"x" * 17_000)) == b""


def test_a_body_does_not_pass_for_a_request(site):
    site.start()
    sent = b"GET / HTTP/1.1\r\nContent-Length: 18\r\n\r\nGET / HTTP/1.1\r\n\r\n"
    assert read_to_end(site.raw(sent)).count(b"200 OK") == 1
