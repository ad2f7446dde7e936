"""An HTTP proxy on loopback that records requests, and lets a test answer, change or lose them."""

import http.client
import itertools
import json
import random
import socket
import ssl
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

HOP_HEADERS = {"connection", "transfer-encoding", "accept-encoding"}


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    # Breaks the connection halfway through the body.
    cut_short: bool = False

    @staticmethod
    def json(value, status=200):
        return Reply(status, json.dumps(value).encode(), {"content-type": "application/json"})

    @staticmethod
    def s3_error(status, code, **headers):
        return Reply(status, f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode(), headers)


@dataclass
class Request:
    method: str
    path: str
    # With names in lower case.
    headers: dict
    body: bytes
    # Sends it on to the server, and returns the `Reply`.
    forward: Callable[[], Reply] = None


FAULTS = ["reset", "lose reply", "cut short", "busy", "busy after", "delay", "send twice"]


class BadNetwork:
    """A rule for a `Proxy`. Each fault meets a commit, however the writers interleave, and more fall at random."""

    def __init__(self, serve, is_commit, busy):
        self.serve, self.is_commit, self.busy = serve, is_commit, busy
        self.chance, self.commits = random.Random(7), itertools.count()
        self.unused = list(FAULTS)

    def choose(self, request):
        is_commit = self.is_commit(request)
        if is_commit and next(self.commits) % 2:
            with suppress(IndexError):
                return self.unused.pop()
        return self.chance.choice(FAULTS) if self.chance.random() < (0.2 if is_commit else 0.02) else None

    def __call__(self, request):
        fault = self.choose(request)
        if fault in ("reset", "busy"):
            return self.busy if fault == "busy" else None
        time.sleep(0.02 if fault == "delay" else 0)
        reply = self.serve(request)
        reply.cut_short = fault == "cut short"
        if fault == "send twice":
            return self.serve(request)
        return {"lose reply": None, "busy after": self.busy}.get(fault, reply)


class Proxy(ThreadingHTTPServer):
    """`rule` gets each `Request`, and returns a `Reply`, or None to reset the connection."""

    request_queue_size = 128

    def __init__(self, target=None, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = target and urlsplit(target).netloc
        self.rule = lambda request: request.forward()
        self.requests = []
        self.address = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        # A client may end with requests under way.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    upstream = None

    def relay(self):
        headers = {name.lower(): value for name, value in self.headers.items() if name.lower() not in HOP_HEADERS}
        request = Request(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        request.forward = lambda: self.forward(request)
        self.server.requests.append(request)
        reply = self.server.rule(request)
        if reply is not None:
            self.send_response_only(reply.status)
            length = reply.headers.get("content-length", 0) if self.command == "HEAD" else len(reply.body)
            for name, value in {**reply.headers, "content-length": length}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut_short else reply.body)
        if reply is None or reply.cut_short:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            self.close_connection = True

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def forward(self, request):
        self.upstream = self.upstream or http.client.HTTPConnection(self.server.target)
        headers = {**request.headers, "content-length": len(request.body)} if request.body else request.headers
        self.upstream.request(request.method, request.path, request.body or None, headers)
        response = self.upstream.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders() if name.lower() not in HOP_HEADERS}
        reply = Reply(response.status, response.read(), headers)
        if reply.status >= 400 and request.body:
            self.upstream.close()  # A server that refuses a request may not read its body.
        return reply

    def finish(self):
        if self.upstream:
            self.upstream.close()
        super().finish()
