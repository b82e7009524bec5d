import socket
import ssl
import subprocess

import pytest

from servers import MEMORY_ONLY, PATIENCE_SECONDS, free_port
from wire import Client, encode


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """A folder with an authority, two certificates that it signed, and one that it did not."""
    folder = tmp_path_factory.mktemp("pki")
    signed = "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    for name, signer in [("ca", ""), ("server", signed), ("client", signed), ("stranger", "")]:
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            f"-subj /CN={name} -keyout {name}.key -out {name}.crt {signer}"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    lock = "openssl pkey -in server.key -out locked.key -aes256 -passout pass:phrase"
    subprocess.run(lock.split(), cwd=folder, check=True)
    return folder


def tls_flags(pki, port):
    return (
        *("--tls-port", port, "--tls-ca-cert-file", pki / "ca.crt"),
        *("--tls-cert-file", pki / "server.crt", "--tls-key-file", pki / "server.key"),
    )


def connect(pki, port, identity="client", version=ssl.TLSVersion.TLSv1_3):
    context = ssl.create_default_context(cafile=pki / "ca.crt")
    context.maximum_version = version
    if identity:
        context.load_cert_chain(pki / f"{identity}.crt", pki / f"{identity}.key")
    link = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
    return Client(context.wrap_socket(link, server_hostname="127.0.0.1"))


def admitted(*arguments, **options):
    try:
        return connect(*arguments, **options).call("PING") == "PONG"
    except (ssl.SSLError, ConnectionError):
        return False


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_large_values_and_pipelines_cross_intact(start, pki, version):
    server = start(*tls_flags(pki, port := free_port()))
    client = connect(pki, port, version=version)
    value = bytes(range(256)) * 4001
    assert client.call("SET", "big", value) == "OK"
    client.socket.sendall((encode("GET", "big") + encode("INCR", "n") * 500) * 10)
    for turn in range(10):
        assert client.read() == value
        assert [client.read() for _ in range(500)][-1] == 500 * (turn + 1)
    assert server.stop() == 0
    assert client.read_to_end() == b""


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), [True, False, False]),
        (("--tls-auth-clients", "optional"), [True, True, False]),
        (("--tls-auth-clients", "no"), [True, True, True]),
    ],
)
def test_who_is_let_in(start, pki, flags, expected):
    start(*MEMORY_ONLY, *tls_flags(pki, port := free_port()), *flags)
    assert [admitted(pki, port, who) for who in ("client", None, "stranger")] == expected


def test_protocols_can_be_narrowed_and_the_key_locked(start, pki):
    locked = ("--tls-key-file", pki / "locked.key", "--tls-key-file-pass", "phrase")
    start(*MEMORY_ONLY, *tls_flags(pki, port := free_port()), *locked, "--tls-protocols", "TLSv1.3")
    assert admitted(pki, port)
    assert not admitted(pki, port, version=ssl.TLSVersion.TLSv1_2)


def test_plain_text_and_silence_harm_no_other_client(start, pki):
    flags = tls_flags(pki, port := free_port())
    start(*MEMORY_ONLY, *flags, "--io-threads", 1, "--login-timeout", 2)
    silent, plain = (Client(socket.create_connection(("127.0.0.1", port), 60)) for _ in range(2))
    client = connect(pki, port)
    plain.send("SET", "k", "v")
    assert b"OK" not in plain.read_to_end()
    assert silent.read_to_end() == b""
    assert client.call("GET", "k") is None


@pytest.mark.parametrize(
    ("flag", "file", "message"),
    [
        ("--tls-cert-file", "absent.crt", "absent.crt: No such file"),
        ("--tls-key-file", "client.key", "client.key: key values mismatch"),
        ("--tls-key-file", "locked.key", "cannot use tls-key-file"),
        ("--tls-ca-cert-file", "ca.key", "cannot use tls-ca-cert-file"),
        ("--tls-ca-cert-file", None, "tls-auth-clients no"),
    ],
)
def test_an_unusable_file_stops_the_start(run, pki, flag, file, message):
    result = run(*tls_flags(pki, free_port()), flag, pki / file if file else "")
    assert result.returncode == 1
    assert message in result.stderr
