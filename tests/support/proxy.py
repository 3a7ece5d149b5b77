"""Stands before a real engine or registry, to give the faults that those will not on demand."""

import http.client
import http.server
import json
import re
import socket
import socketserver
import ssl
import threading
from dataclasses import dataclass, field


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path):
        super().__init__("localhost")
        self.socket_path = str(path)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self.socket_path)


@dataclass
class Answer:
    status: int = 200
    body: object = b""  # Bytes, a JSON value, or a generator of pieces; one that raises hangs up.
    headers: dict = field(default_factory=dict)

    def whole(self):
        if not isinstance(self.body, bytes):
            self.body = b"".join(self.body)
        return self.body


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes
    upstream: str

    def forward(self):
        unix = self.upstream.startswith("unix://")
        connection = (
            UnixConnection(self.upstream[7:]) if unix else http.client.HTTPConnection(self.upstream)
        )
        headers = {
            k: v
            for k, v in self.headers.items()
            if k.lower() not in ("transfer-encoding", "content-length")
        }
        connection.request(self.method, self.path, self.body or None, headers)
        response = connection.getresponse()

        def pieces():
            try:
                yield from iter(lambda: response.read1(1 << 16), b"")
            finally:
                connection.close()

        dropped = ["transfer-encoding", "connection"] + ["content-length"] * (self.method != "HEAD")
        return Answer(
            response.status,
            pieces(),
            {k: v for k, v in response.getheaders() if k.lower() not in dropped},
        )


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # The engine tries TLS first, and would wait long for an answer to its greeting.
        if self.rfile.peek(1)[:1] == b"\x16":
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        else:
            super().handle()

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return bytes(body)

    def serve(self):
        proxy = self.server.proxy
        request = Request(self.command, self.path, self.headers, self.read_body(), proxy.upstream)
        proxy.requests.append(request)
        answers = (
            hook(request)
            for pattern, hook in proxy.hooks
            if re.search(pattern, f"{request.method} {request.path}")
        )
        answer = next(filter(None, answers), None) or request.forward()
        body = (
            json.dumps(answer.body).encode()
            if isinstance(answer.body, (dict, list))
            else answer.body
        )
        self.send_response_only(answer.status)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        if self.command == "HEAD" or answer.status in (204, 304):
            return self.end_headers()
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in filter(None, [body] if isinstance(body, bytes) else body):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Hanging up is one of the faults."""


class Proxy:
    def __init__(self, upstream="", tls=None):
        self.upstream, self.hooks, self.requests, self.gates = upstream, [], [], []
        self.server = Server(("127.0.0.1", 0), Handler)
        self.server.proxy = self
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls[0])
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_cert_chain(*tls)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server.server_address[1]}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def serve_socket(self, folder, kind=Handler):
        """Also answers on a unix socket, as an engine on this machine does. Gives its address."""
        handler = type("UnixHandler", (kind,), {"disable_nagle_algorithm": False})
        server = socketserver.ThreadingUnixStreamServer(f"{folder}/s", handler)
        server.proxy, server.daemon_threads = self, True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"unix://{folder}/s"

    def on(self, pattern, hook, times=None):
        """The hook, or fixed Answer, is for requests like "GET /path". None lets one through.
        Gives the list of the requests that it has answered, so that a test can tell that it did."""
        left = iter(range(10**9 if times is None else times))
        call = hook if callable(hook) else lambda request: hook
        answered = []

        def answer(request):
            given = None if next(left, None) is None else call(request)
            if given:
                answered.append(request)
            return given

        self.hooks.append((pattern, answer))
        return answered

    def hold(self, pattern, times=None):
        """Keeps such requests waiting until the event that it gives is set. That has `reached`."""
        go = threading.Event()
        go.reached = threading.Event()
        self.on(pattern, lambda request: go.reached.set() or go.wait() and None, times)
        self.gates.append(go)
        return go

    def seen(self, pattern):
        return [r for r in self.requests if re.search(pattern, f"{r.method} {r.path}")]

    def before(self, name):
        """A name in the upstream registry, as it is reached through this."""
        return str(name).replace(self.upstream, self.host)

    def stop(self):
        for gate in self.gates:
            gate.set()
        self.server.shutdown()
        self.server.server_close()


def messages(*values):
    """An engine's stream."""
    return Answer(200, b"".join(json.dumps(value).encode() + b"\r\n" for value in values))


def cut_after(data):
    yield data
    raise ConnectionResetError
