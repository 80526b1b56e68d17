"""A loopback HTTP server that stands in for an outside service, and the faults that it can show."""

import json
import socket
import struct
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Request:
    path: str
    query: dict
    headers: dict  # names in lower case
    body: bytes


@dataclass(frozen=True)
class Response:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # the connection drops after so many bytes
    silent: bool = False
    reset: bool = False  # the connection is reset, with no answer


def as_json(document, status=200, **headers):
    return Response(json.dumps(document).encode(), status, {"Content-Type": "application/json", **headers})


# A fault turns the right response into a wrong one.


def status(code, document=None, **headers):
    return lambda _: as_json(document or {}, code, **{k.replace("_", "-"): v for k, v in headers.items()})


def cut(response):
    return replace(response, cut_at=len(response.body) // 2)


def silence(response):
    return replace(response, silent=True)


def reset(_):
    return Response(reset=True)


def web_page(_):
    return Response(b"<!DOCTYPE html><title>Under maintenance</title>", headers={"Content-Type": "text/html"})


def garbled(response):
    middle = len(response.body) // 2
    return replace(response, body=response.body[:middle] + bytes(50) + response.body[middle + 50 :])


def endless(response):
    return replace(response, headers={**response.headers, "Content-Length": str(2**40)})


class Fake:
    """`faults` spoil one response each, in turn, and `outage` spoils all that follow."""

    def __init__(self):
        self.requests, self.faults, self.outage, self.bytes_sent = [], deque(), None, 0
        self.closing = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.fake = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def respond(self, request):
        raise NotImplementedError

    def can_fail(self, request):
        return True

    def close(self):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        fake, address = self.server.fake, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(address.path, dict(parse_qsl(address.query)), headers, body)
        fake.requests.append(request)
        response = fake.respond(request)
        if fake.can_fail(request) and (fault := fake.faults.popleft() if fake.faults else fake.outage):
            response = fault(response)
        if response.silent:
            fake.closing.wait()
            return
        if response.reset:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            return
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {"Content-Length": len(response.body), **response.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            fake.bytes_sent += len(response.body[: response.cut_at])
            self.wfile.write(response.body[: response.cut_at])

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass
