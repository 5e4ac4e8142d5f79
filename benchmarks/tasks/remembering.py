"""A proxy that sends each request to the model only once, which at temperature 0 loses nothing.

Gatepost sends the same requests under an XSD as under its JSON Schema, so this halves the time.
"""

import hashlib
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2


@contextmanager
def remembering(base_url, file):
    """Gives the proxy's own base URL."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_POST(self):
            status, reply = answer(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    def answer(body):
        key = hashlib.sha256(body).hexdigest()
        with closing(sqlite3.connect(file, isolation_level=None)) as known:
            known.execute("CREATE TABLE IF NOT EXISTS replies (key PRIMARY KEY, reply)")
            for (reply,) in known.execute("SELECT reply FROM replies WHERE key = ?", [key]):
                return 200, reply
            response = client.post("chat/completions", content=body)
            if response.is_success:
                known.execute("REPLACE INTO replies VALUES (?, ?)", [key, response.content])
            return response.status_code, response.content

    with (
        httpx2.Client(base_url=base_url, timeout=600, trust_env=False) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
