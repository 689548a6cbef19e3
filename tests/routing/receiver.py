"""A webhook receiver on loopback that answers as a test tells it to."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook, WebhookVerificationError


class Request(NamedTuple):
    headers: dict[str, str]
    body: bytes

    def signers(self, *secrets):
        """Those of the secrets with which a receiver would accept it."""
        return [secret for secret in secrets if self._verifies(secret)]

    def _verifies(self, secret):
        try:
            Webhook(secret).verify(self.body, self.headers)
        except WebhookVerificationError:
            return False
        return True


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        status, headers = server.answer
        with server.lock:
            server.requests.append(Request(dict(self.headers), body))
            server.busy += 1
            server.concurrency.append(server.busy)
        time.sleep(server.delay)
        with server.lock:
            server.busy -= 1
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.delay = (204, {}), 0
        self.requests, self.lock, self.busy = [], threading.Lock(), 0
        self.concurrency = []
        """For each request, how many were under way when it arrived, itself included."""


@contextmanager
def scripted_receiver(tls=None):
    with _Server() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()
