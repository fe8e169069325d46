"""A stand-in for a hosted chat endpoint on loopback, for the faults that a real one rarely has."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

from loopback import on_loopback


def completion(verdict, quotation="", **choice):
    content = json.dumps({"verdict": verdict, "quotation": quotation})
    return {"choices": [{"message": {"role": "assistant", "content": content}} | choice]}


def record_in(body):
    text = body["messages"][-1]["content"]
    return json.JSONDecoder().raw_decode(text, text.index("{"))[0]


@contextmanager
def chat_server(answer):
    """`answer(body)` returns a completion, or a status, a body and headers."""
    seen = SimpleNamespace(bodies=[], keys=set(), headers=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.bodies.append(body)
            seen.keys.add(self.headers["Authorization"])
            seen.headers.append(dict(self.headers))
            reply = answer(body)
            status, reply, headers = reply if isinstance(reply, tuple) else (200, reply, {})
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in ({"Content-Type": "application/json"} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with on_loopback(Handler) as server:
        seen.url = server.url
        yield seen
