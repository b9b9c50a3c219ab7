"""A panel's wall time beside LangGraph's fan-out, on a mock Ollama that takes 1 s a reply.

make bench-panel
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).parent
SIZES = (3, 30)
RUNS = 5
SECONDS = 1.0


class SlowOllama(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length") or 0))
        reply: dict[str, object] = {"version": "0.24.0", "models": [], "model_info": {}}
        if self.path == "/api/chat":
            time.sleep(SECONDS)
            message = {"role": "assistant", "content": "On the table."}
            reply = {"model": "mock", "message": message, "done": True, "done_reason": "stop"}
        body = json.dumps(reply).encode() + b"\n"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


async def ours(size: int) -> list[float]:
    from surestep import build_panel

    panel, times = build_panel(["mock"] * size, "mock"), []
    for _ in range(RUNS + 1):
        started = time.perf_counter()
        result = await panel.conversation().aask("Where is the marble?")
        times.append(time.perf_counter() - started)
        if not (result.summary and all(answer.text for answer in result.answers)):
            raise SystemExit(f"a run went wrong: {result}")
    return times


def langgraph(size: int, url: str) -> list[float]:
    command = ["uv", "run", "-q", "--no-project", "--isolated", "--with-requirements"]
    command += [str(HERE / "peers/fan_out_requirements.txt"), str(HERE / "peers/fan_out.py")]
    output = subprocess.check_output([*command, url, str(size), str(RUNS + 1)])
    return list(json.loads(output))


def serve() -> None:
    server = Server(("127.0.0.1", 0), SlowOllama)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


def main() -> None:
    # The mock has a process of its own, so that its threads do not slow what is measured.
    with subprocess.Popen([sys.executable, __file__, "serve"], stdout=subprocess.PIPE) as mock:
        try:
            url = os.environ["OLLAMA_HOST"] = mock.stdout.readline().decode().strip()
            for size in SIZES:
                runs = {"surestep": asyncio.run(ours(size)), "LangGraph": langgraph(size, url)}
                for name, (first, *later) in runs.items():
                    median = statistics.median(later)
                    share = median / (2 * SECONDS)
                    print(
                        f"{size} members, {name}: {median:.2f} s ({share:.2f}), first {first:.2f}"
                    )
        finally:
            mock.terminate()


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["serve"] else main()
