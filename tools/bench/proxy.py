"""tap, beside a direct connection to the same mock on loopback."""

import http.client
import http.server
import re
import statistics
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fake_bot import compact

from . import data
from .timing import memory_mb, ours

STREAMS = 100
EVENTS = [b'data: {"choices":[{"delta":{"content":"ok"}}]}\n\n'] * 5 + [b'data: {"usage":{"prompt_tokens":900,"completion_tokens":5}}\n\n']
all_streaming = threading.Barrier(STREAMS, timeout=60)


class Provider(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
        for event in [*EVENTS, b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
            if "together" in self.path:
                all_streaming.wait()


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = STREAMS


def first_byte_ms(connection: http.client.HTTPConnection, body: bytes, path: str = "/v1/chat/completions") -> float:
    started = time.perf_counter()
    connection.request("POST", path, body)
    reply = connection.getresponse()
    first = reply.read(1)
    waited = (time.perf_counter() - started) * 1000
    assert first + reply.read() == b"".join(EVENTS)
    return waited


def tap() -> None:
    server = Server(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    messages = [{"role": "user", "content": data.prose(370)} for _ in range(100)]
    body = compact({"model": "deepseek-chat", "messages": messages}).encode()
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "printed"), "w") as printed:
        words = f"tap --upstream http://127.0.0.1:{server.server_port}/v1 --listen 0 --captures {folder}"
        process = subprocess.Popen(ours(data.session(500, 84, 10), words), stdout=printed)
        while not (found := re.search(r"127\.0\.0\.1:(\d+)", Path(printed.name).read_text())):
            time.sleep(0.05)
        port = int(found[1])
        direct, tapped = (http.client.HTTPConnection("127.0.0.1", each) for each in (server.server_port, port))
        times = []
        for _ in range(300):
            times.append((first_byte_ms(direct, body), first_byte_ms(tapped, body)))
            time.sleep(0.01)
        alone, through = map(statistics.median, zip(*times))
        print(f"first byte at p50, {len(body) / 1e3:.0f} KB: direct {alone:.2f} ms; through tap {through:.2f} ms")
        memory = []
        for _ in range(5):
            for _ in range(2_000):
                first_byte_ms(tapped, body)
            memory.append(f"{memory_mb(process.pid, 'VmRSS'):.0f}")
        print(f"MB after each 2,000 calls: {' '.join(memory)}")
        with ThreadPoolExecutor(STREAMS) as pool:
            list(pool.map(lambda _: first_byte_ms(http.client.HTTPConnection("127.0.0.1", port), body, "/together"), range(STREAMS)))
        process.terminate()
        process.wait()
        print(f"{STREAMS} streams at once arrived whole; {sum(path.read_bytes().count(b'/together') for path in Path(folder).glob('*.jsonl'))} are on record")
