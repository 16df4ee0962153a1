"""Stores that refuse, hang or break off, played by a small server on loopback."""

import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from service.store import bucket
from service.store.bucket_errors import StorageDownError, StorageRefusedError
from service.table.stored.checked import DamagedFileError
from tests.elsewhere import aws_variables
from tests.running import until


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def parse_request(self):
        self.server.requests.append(self)
        return super().parse_request()

    def handle_expect_100(self):
        return self.server.answer is hang or super().handle_expect_100()

    def serve(self):
        if self.server.answer is not hang:
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = True
        self.server.answer(self)

    do_GET = do_PUT = do_POST = do_DELETE = serve  # noqa: N815

    def reply(self, status, body=b"", length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def hang(request):
    request.server.closing.wait(60)


def error(status, code):
    body = f"<Error><Code>{code}</Code><Message>arn:secret</Message></Error>".encode()
    return lambda request: request.reply(status, body)


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.closing = [], threading.Event()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@pytest.fixture
def store(monkeypatch):
    # Only a test that shortens one of these may meet a timeout.
    for wait in ("CONNECT_SECONDS", "SILENCE_SECONDS"):
        monkeypatch.setattr(bucket, wait, 90)
    with serving() as server:
        for name, value in aws_variables(server.server_port).items():
            monkeypatch.setenv(name, value)
        bucket.Client.clear_instance_cache()
        yield server


@pytest.fixture
def uses(tmp_path):
    shelf = bucket.Bucket("s3://tables")

    def put(size=100):
        (tmp_path / "table").write_bytes(bytes(size))
        shelf.put("one", tmp_path / "table")

    return {
        "put": put,
        "read": lambda: shelf.open("one", None).chunk_rows,
        "fetch": lambda: shelf.fetch("one", tmp_path / "copy"),
        "remove": lambda: shelf.remove("one"),
    }


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [
        (400, "InvalidToken", "session token"),
        (400, "ExpiredToken", "session token"),
        (403, "QuotaExceeded", "quota"),
        (400, "XMinioAdminBucketQuotaExceeded", "quota"),
        (507, "XMinioStorageFull", "is full"),
        (400, "KMS.DisabledException", "KMS key"),
        (403, "SignatureDoesNotMatch", "denied"),
        (501, "NotImplemented", "refuses"),
        (400, "NeverHeardOf", "refuses"),
    ],
)
def test_a_lasting_error_is_a_refusal_that_names_it(store, uses, status, code, words):
    store.answer = error(status, code)
    for use in uses.values():
        with pytest.raises(StorageRefusedError, match=f"{words}.*{code}") as refusal:
            use()
        assert "secret" not in refusal.value.detail
    # botocore tries an expired token once more, in case it can be renewed.
    assert len(store.requests) == len(uses) * (bucket.ATTEMPTS if code == "ExpiredToken" else 1)


@pytest.mark.parametrize(
    ("status", "code"), [(503, "SlowDown"), (502, ""), (429, "Busy"), (400, "RequestTimeout")]
)
def test_a_passing_error_is_an_outage(store, uses, status, code):
    store.answer = error(status, code)
    with pytest.raises(StorageDownError):
        uses["put"]()
    assert len(store.requests) <= bucket.ATTEMPTS


def use_until_heard(store, use):
    """Each use must end as an outage. On a busy machine, one can do so before it sends a byte."""

    def is_heard():
        with pytest.raises(StorageDownError):
            use()
        return store.requests

    until(is_heard)


@pytest.mark.parametrize("use", ["put", "read", "fetch", "remove"])
def test_a_store_that_hangs_is_tried_twice(store, uses, use, monkeypatch):
    monkeypatch.setattr(bucket, "SILENCE_SECONDS", 0.5)
    store.answer = hang
    use_until_heard(store, uses[use])
    assert len(store.requests) <= 2


@pytest.mark.parametrize("megabytes", [12, 20])
def test_a_store_that_stops_taking_an_upload_is_given_up(store, uses, megabytes, monkeypatch):
    def begin_and_hang(request):
        store.answer = hang
        request.reply(200, b"<Result><UploadId>1</UploadId></Result>")

    monkeypatch.setattr(bucket, "SILENCE_SECONDS", 1.5)
    monkeypatch.setattr(bucket, "MIN_BYTES_PER_SECOND", 2**26)
    store.answer = begin_and_hang if megabytes * 2**20 > bucket.PART_BYTES else hang
    use_until_heard(store, lambda: uses["put"](megabytes * 2**20))
    assert len(store.requests) <= 7


def test_a_reply_that_breaks_off_is_asked_for_again(store, uses, tmp_path):
    store.answer = lambda request: request.reply(200, b"whole"[: 3 * len(store.requests)], 5)
    uses["fetch"]()
    assert (tmp_path / "copy").read_bytes() == b"whole"


def test_a_range_past_the_end_is_damage(store, uses):
    store.answer = error(416, "InvalidRange")
    with pytest.raises(DamagedFileError, match="one is damaged"):
        uses["read"]()


@pytest.mark.parametrize("answer", [error(404, "NoSuchKey"), lambda request: request.reply(404)])
def test_deleting_an_absent_key_succeeds(store, uses, answer):
    store.answer = answer
    uses["remove"]()
    assert [request.command for request in store.requests] == ["DELETE"]


def test_checksums_are_sent_only_if_the_operator_asks(store, uses, monkeypatch):
    def checksums():
        return [name for name in store.requests[-1].headers if "checksum" in name.lower()]

    store.answer = lambda request: request.reply(200)
    for use in ("put", "fetch"):
        uses[use]()
        assert checksums() == []
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
    uses["put"]()
    assert checksums()


def test_a_certificate_that_is_not_trusted_is_a_refusal(store, uses, tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=store"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(f"{make} {files}".split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with serving(tls) as server:
        server.answer = lambda request: request.reply(204)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://127.0.0.1:{server.server_port}")
        with pytest.raises(StorageRefusedError, match="certificate"):
            uses["remove"]()
        for bundle in ("absent.pem", "key.pem"):
            monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / bundle))
            bucket.Client.clear_instance_cache()
            with pytest.raises(StorageRefusedError, match="AWS_"):
                uses["remove"]()
        monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "cert.pem"))
        bucket.Client.clear_instance_cache()
        uses["remove"]()
        assert len(server.requests) == 1


def test_an_endpoint_that_is_no_url_is_a_refusal(store, uses, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"127.0.0.1:{store.server_port}")
    with pytest.raises(StorageRefusedError, match="AWS_"):
        uses["read"]()


def test_this_host_s_full_disk_is_not_blamed_on_the_store(store, tmp_path, uses):
    store.answer = lambda request: request.reply(200, bytes(2**16))
    (tmp_path / "copy").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space"):
        uses["fetch"]()
