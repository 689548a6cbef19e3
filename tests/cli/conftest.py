import http.server
import json
import subprocess
import threading

import pytest

from tests.serving import PAGEHOUND, environment


@pytest.fixture
def run(tmp_path):
    """Runs `pagehound` in a scratch folder. Keywords are PAGEHOUND_* variables."""

    def run(*arguments, **settings):
        result = subprocess.run(
            [*PAGEHOUND, *map(str, arguments)],
            env=environment(**settings),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def pagehound(run, service, name):
    """The same, against a collection of the test's own."""
    return lambda *arguments: run(*arguments, "--url", service.url, "--collection", name)


@pytest.fixture
def scripted():
    """A server that gives its `answers` in turn, each (status, body), and keeps its `requests`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            server.requests.append((self.command, self.headers["authorization"], body))
            status, answer = server.answers.pop(0)
            if status is None:  # hang up
                return
            self.send_response(status)
            self.send_header("retry-after", "0")
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

        do_GET = do_POST = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
