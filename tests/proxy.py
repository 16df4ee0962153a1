"""A reverse proxy on loopback that tells the service nothing of its TLS, host or path prefix."""

import ssl
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

# It holds /ui/ on purpose, as the pages' own paths do.
PREFIX = "/tools/ui/theta"
OWN_HEADERS = {"connection", "content-length", "host", "referrer-policy", "transfer-encoding"}


def _passed(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in OWN_HEADERS]


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith(f"{PREFIX}/"):
            return self.send_error(404, "Outside the prefix")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = dict(_passed(self.headers), Host="backend:8000")
        with closing(HTTPConnection("127.0.0.1", self.server.backend_port, timeout=90)) as backend:
            backend.request(self.command, self.path.removeprefix(PREFIX), body, headers)
            reply = backend.getresponse()
            content = reply.read()
        self.send_response_only(reply.status)
        own = {"Content-Length": len(content), "Referrer-Policy": "no-referrer"}
        for name, value in (*_passed(reply.headers), *own.items()):
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = forward  # noqa: N815


@contextmanager
def serving(server):
    with server:
        Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def proxy(service, certificate):
    """Gives the service's public URL, and writes the certificate that clients must trust."""
    key = certificate.with_suffix(".key")
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    command += " -subj /CN=proxy -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Forwarder)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.backend_port = service.port
    with serving(server) as port:
        yield f"https://127.0.0.1:{port}{PREFIX}"
