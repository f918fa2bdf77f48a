"""Every connection here goes to a server that the test starts on the loopback address."""

import gzip
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from papilla.imaging.outcomes import Unreadable
from papilla.sources import download, reading
from papilla.sources.records import Location


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.headers["Host"].split(":")[0], self.path))
        found = b"HTTP/1.0 200 OK\r\n"
        moved = "HTTP/1.0 302 Found\r\nLocation: {}\r\n\r\n".format
        answer = {
            "/photo": found + b"\r\npixels",
            "/moved": moved("/photo").encode(),
            "/loop": moved("/loop").encode(),
            "/inward": moved(f"http://inner.test:{self.server.server_port}/photo").encode(),
            "/file": moved("file:///photo").encode(),
            "/busy": b"HTTP/1.0 503 Busy\r\n\r\n"
            if len(self.server.seen) < 3
            else found + b"\r\nx",
            "/cut": found + b"Content-Length: 99\r\n\r\npix",
            "/declared": found + b"Content-Length: 5000\r\n\r\n",
            "/long": found + b"\r\n" + bytes(5000),
            "/packed": found + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(5000)),
            "/drip-header": found + b"Slow: ",
            "/drip-body": found + b"\r\n",
        }.get(self.path, b"HTTP/1.0 404 Not Found\r\n\r\n")
        with suppress(OSError):
            self.wfile.write(answer)
            for _ in range(500 if "drip" in self.path else 0):
                self.wfile.write(b"x")
                time.sleep(0.02)


@contextmanager
def serving(context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server():
    with serving() as started:
        yield started


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    hosts = []
    monkeypatch.setattr(download, "resolve", lambda host, _: hosts.append(host) or ["127.0.0.1"])
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 1000)
    return hosts


def fetch(server, path, site="http://photos.test", allowed=("Photos.test", "other.test")):
    return reading.read(Location(url=f"{site}:{server.server_port}{path}"), allowed)


def test_only_addresses_on_the_open_internet_are_public():
    public = ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]
    private = ["127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"]
    private += ["0.0.0.0", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fd00::1"]
    private += [
        "ff0e::1",
        "fec0::1",
        "::ffff:10.0.0.1",
        "::10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ]
    assert [address for address in public + private if download.is_public(address)] == public


def test_a_private_address_is_not_contacted_by_default(server):
    with pytest.raises(Unreadable, match="not a public address"):
        fetch(server, "/photo", allowed=())
    assert server.seen == []


def test_each_request_goes_to_the_address_that_was_checked(server, lookups, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        assert fetch(server, "/moved") == b"pixels"
    assert (lookups, proxy.seen) == (["photos.test"] * 2, [])
    assert server.seen == [("photos.test", "/moved"), ("photos.test", "/photo")]


def test_a_busy_server_is_tried_again(server):
    assert fetch(server, "/busy") == b"x"


@pytest.mark.parametrize(
    ("path", "reason", "requests"),
    [
        ("/inward", "inner.test is not a public address", 1),
        ("/file", "only http and https", 1),
        ("/loop", "redirects more than 5", 6),
        ("/gone", "status 404", 1),
        ("/cut", "download failed", 3),
        ("/declared", "larger than the limit", 1),
        ("/long", "larger than the limit", 1),
        ("/packed", "larger than the limit", 1),
    ],
)
def test_a_failure_has_its_reason(server, path, reason, requests):
    with pytest.raises(Unreadable, match=reason):
        fetch(server, path)
    assert len(server.seen) == requests


@pytest.mark.parametrize("path", ["/drip-header", "/drip-body"])
def test_a_dripping_answer_ends_at_the_deadline(server, monkeypatch, path):
    monkeypatch.setattr(download, "DEADLINE_SECONDS", 0.2)
    with pytest.raises(Unreadable, match="took over"):
        fetch(server, path)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_https_checks_the_certificate_against_the_name(tmp_path, monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key "
        "-out cert -subj /CN=photos.test -addext subjectAltName=DNS:photos.test"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    with serving(context) as server:
        assert fetch(server, "/photo", "https://photos.test") == b"pixels"
        with pytest.raises(Unreadable, match="certificate"):
            fetch(server, "/photo", "https://other.test")
