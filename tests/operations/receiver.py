"""A webhook receiver on loopback that keeps failing, hanging up and going away."""

import json
import random
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    id: str
    type: str
    route: str
    document: str
    accepted: bool


class Receiver:
    def __init__(self, port, seed):
        self.url = f"http://127.0.0.1:{port}/"
        self.calls = []
        self.flapping = True
        self.chance = random.Random(seed)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.receiver
        with suppress(ValueError, OSError):  # its sender was killed half-way
            event = json.loads(self.rfile.read(int(self.headers["content-length"])))
            status = receiver.chance.choice([204] * 6 + [500, None] * receiver.flapping)
            data = event["data"]
            facts = event["type"], data["route"], data["document"]["id"], status == 204
            receiver.calls.append(Call(self.headers["webhook-id"], *facts))
            if status:
                self.send_response(status)
                self.end_headers()

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    allow_reuse_port = True
    request_queue_size = 64

    def handle_error(self, request, address):
        pass


@contextmanager
def flapping_receiver(seed):
    ended = threading.Event()

    def flap():
        while not ended.is_set():
            with _Server(claim.getsockname(), _Handler) as server:
                server.receiver = receiver
                threading.Thread(target=server.serve_forever, args=[0.1]).start()
                ended.wait(3)
                server.shutdown()
            ended.wait(0.7 * receiver.flapping)

    # Bound but not listening: while the receiver is away, the port is refused and stays ours.
    with socket.socket() as claim:
        claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        claim.bind(("127.0.0.1", 0))
        receiver, thread = Receiver(claim.getsockname()[1], seed), threading.Thread(target=flap)
        thread.start()
        try:
            yield receiver
        finally:
            ended.set()
            thread.join()
