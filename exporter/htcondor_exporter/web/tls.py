"""The section `tls_server_config` of the web configuration, as an `SSLContext`."""

import ipaddress
import ssl
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import Any, Literal, NoReturn

import msgspec

_VERSIONS = {"TLS12": ssl.TLSVersion.TLSv1_2, "TLS13": ssl.TLSVersion.TLSv1_3}
# Go also knows RequestClientCert and RequireAnyClientCert, which verify nothing. Python cannot do those.
_CLIENT_AUTH = {
    "": ssl.CERT_NONE,
    "NoClientCert": ssl.CERT_NONE,
    "VerifyClientCertIfGiven": ssl.CERT_OPTIONAL,
    "RequireAndVerifyClientCert": ssl.CERT_REQUIRED,
}
_OPENSSL_NAMES = {
    f"TLS_ECDHE_{key}_WITH_{standard}": f"ECDHE-{key}-{openssl}"
    for key in ("ECDSA", "RSA")
    for standard, openssl in (
        ("AES_128_GCM_SHA256", "AES128-GCM-SHA256"),
        ("AES_256_GCM_SHA384", "AES256-GCM-SHA384"),
        ("CHACHA20_POLY1305_SHA256", "CHACHA20-POLY1305"),
    )
}
# As in Go, these are always on.
_TLS13_SUITES = {"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"}

_ReadFile = Callable[[str], bytes]


class TLSConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cert: str = ""
    cert_file: str = ""
    key: str = ""
    key_file: str = ""
    client_ca: str = ""
    client_ca_file: str = ""
    client_auth_type: str = ""
    client_allowed_sans: tuple[str, ...] | None = None
    min_version: Literal["TLS12", "TLS13"] = "TLS12"
    max_version: Literal["TLS12", "TLS13"] = "TLS13"
    cipher_suites: tuple[str, ...] = ()
    curve_preferences: tuple[str, ...] = ()
    prefer_server_cipher_suites: bool = True
    """Without effect, as in Go."""

    def context(self, read: _ReadFile) -> ssl.SSLContext:
        """Raises `ValueError`, which names the key at fault."""
        if self.curve_preferences:
            raise ValueError("curve_preferences is not supported; remove it")
        if self.min_version > self.max_version:
            raise ValueError("min_version is above max_version")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.options |= ssl.OP_NO_RENEGOTIATION
        context.minimum_version = _VERSIONS[self.min_version]
        context.maximum_version = _VERSIONS[self.max_version]
        context.set_ciphers(self._ciphers())
        _load_identity(context, self._pem("cert", read), self._pem("key", read))
        self._verify_clients(context, read)
        return context

    def allows(self, certificate: dict[str, Any] | None) -> bool:
        """Whether a client with this verified certificate, or with none, has one of the allowed names."""
        if self.client_allowed_sans is None:
            return True
        names = {
            str(ipaddress.ip_address(name)) if kind == "IP Address" else name
            for kind, name in (certificate or {}).get("subjectAltName", ())
            if kind in ("DNS", "email", "IP Address", "URI")
        }
        return not names.isdisjoint(self.client_allowed_sans)

    def _ciphers(self) -> str:
        suites = [suite for suite in self.cipher_suites if suite not in _TLS13_SUITES] or _OPENSSL_NAMES
        if unknown := [suite for suite in suites if suite not in _OPENSSL_NAMES]:
            raise ValueError(f"cipher_suites: {unknown[0]} is not one of {', '.join(_OPENSSL_NAMES)}")
        return ":".join(_OPENSSL_NAMES[suite] for suite in suites)

    def _verify_clients(self, context: ssl.SSLContext, read: _ReadFile) -> None:
        if self.client_auth_type not in _CLIENT_AUTH:
            known = ", ".join(filter(None, _CLIENT_AUTH))
            raise ValueError(f"client_auth_type: {self.client_auth_type} is not one of {known}")
        context.verify_mode = _CLIENT_AUTH[self.client_auth_type]
        if context.verify_mode == ssl.CERT_NONE:
            if self.client_ca or self.client_ca_file or self.client_allowed_sans is not None:
                raise ValueError("client_ca and client_allowed_sans need a client_auth_type that verifies")
            return
        # As in Go, an intermediate authority may be the one that is trusted.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        authorities = self._pem("client_ca", read).decode("ascii", "ignore")
        try:
            context.load_verify_locations(cadata=authorities)
        except (ssl.SSLError, ValueError) as error:
            raise ValueError("client_ca holds no PEM certificate") from error

    def _pem(self, name: str, read: _ReadFile) -> bytes:
        inline, file = getattr(self, name), getattr(self, f"{name}_file")
        if not (inline or file):
            raise ValueError(f"{name}_file or {name} is missing")
        return read(file) if file else str(inline).encode()


def _load_identity(context: ssl.SSLContext, cert: bytes, key: bytes) -> None:
    # OpenSSL takes only paths, and an inline key must not reach a disk. Not every Python has memfd_create.
    with (
        TemporaryFile("w+b", buffering=0, dir="/dev/shm") as cert_file,
        TemporaryFile("w+b", buffering=0, dir="/dev/shm") as key_file,
    ):
        cert_file.write(cert)
        key_file.write(key)
        cert_path, key_path = (f"/proc/self/fd/{file.fileno()}" for file in (cert_file, key_file))
        try:
            context.load_cert_chain(cert_path, key_path, _refuse_passphrase)
        except ssl.SSLError as error:
            reason = (error.reason or "not PEM").lower().replace("_", " ")
            raise ValueError(f"cert and key are no usable pair ({reason})") from error


def _refuse_passphrase() -> NoReturn:
    raise ValueError("the key is encrypted; give one without a passphrase")
