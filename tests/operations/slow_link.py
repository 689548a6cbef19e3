"""A proxy on loopback that plays a slow or stalled network in front of one server."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

_BLOCK = 2**16


class _Relay(BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as upstream:
            self.server.sockets += self.request, upstream
            back = threading.Thread(target=self.pump, args=[upstream, self.request, "down"])
            back.start()
            self.pump(self.request, upstream, "up")
            back.join()

    def pump(self, source, sink, way):
        link = self.server
        with suppress(OSError):
            while data := source.recv(_BLOCK):
                link.carried[way] += len(data)
                if link.carried[way] > link.stall_after.get(way, float("inf")):
                    continue
                time.sleep(len(data) / link.bytes_per_second)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class SlowLink(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target, self.sockets = ("127.0.0.1", port), []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.bytes_per_second = float("inf")
        self.carried = {"up": 0, "down": 0}
        self.stall_after = {}
        """For a direction, the number of bytes after which nothing more gets through."""

    def hang_up(self):
        while self.sockets:
            with suppress(OSError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)


@contextmanager
def slow_link(port):
    with SlowLink(port) as link:
        threading.Thread(target=link.serve_forever, args=[0.02]).start()
        try:
            yield link
        finally:
            link.shutdown()
            link.hang_up()
