"""A loopback proxy that passes requests to the real server, and fails when told to."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

import httpx
from loopback import on_loopback


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {
            name: self.headers[name]
            for name in ("Authorization", "Content-Type")
            if name in self.headers
        }

        def forward():
            return proxy.upstream.request(self.command, self.path, content=body, headers=headers)

        fault = proxy.choose_fault(self.command, self.path)
        if fault == "late":  # The client gives up; the server gets the request afterwards.
            proxy.held.append(forward)
            return
        if isinstance(fault, dict):
            return self.answer(200, json.dumps(fault).encode())
        if fault in ("refused", "swallowed", "missing", "busy"):
            status = {"refused": 502, "swallowed": 201, "missing": 404, "busy": 429}[fault]
            return self.answer(status, b"<html>Bad gateway</html>" if fault == "refused" else b"{}")
        reply = forward()
        if callable(fault):
            fault()
        elif fault == "502":
            self.answer(502, b"<html>Bad gateway</html>")
        else:
            self.answer(reply.status_code, reply.content, cut=fault == "cut")

    def answer(self, status, content, cut=False):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content) + cut))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if cut else content)

    do_GET = do_POST = do_PATCH = do_DELETE = relay


@contextmanager
def faulty_proxy(url):
    """Set `choose_fault(method, path)` to return None, a fault's name, a reply or a function."""
    with on_loopback(Handler) as proxy:
        proxy.upstream, proxy.held = httpx.Client(base_url=url, timeout=60), []
        proxy.choose_fault = lambda *_: None
        yield proxy
