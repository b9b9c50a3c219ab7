"""Keep-alive servers on loopback that stand in for outside services."""

import json
import math
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from surestep import prompts
from surestep.text.formatting import leaves


@dataclass
class Fail:
    """An HTTP error in place of a reply."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Say:
    """A reply with more to it than text."""

    text: str = ""
    calls: tuple = ()
    end: str = "stop"
    """A finish reason; or "drop", "silence" or "error" for the ways in which a stream breaks."""
    delay: float = 0
    odds: dict = field(default_factory=dict)
    thinking: str | None = None


def pieces(text):
    return re.findall(r"\s*\w+|\s*\S|\s+", text)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            self.raw = b""
            while size := int(self.rfile.readline(), 16):
                self.raw += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        else:
            self.raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.body = None
        with suppress(ValueError):
            self.body = json.loads(self.raw)
        self.server.fake.log.append((self.path, self.body, dict(self.headers)))
        try:
            self.server.fake.handle(self)
        except ConnectionError:
            self.server.fake.hung_up.set()
            self.close_connection = True

    do_POST = do_DELETE = do_GET  # noqa: N815

    def send(self, body, status=200, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        defaults = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, chunks, content_type, *, delay=0, drop=False):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            data = chunk.encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            time.sleep(delay)
        if drop:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *args):
        pass


class Listener(ThreadingHTTPServer):
    request_queue_size = 128


def plain_question(body):
    """The kind and the text of a check's yes-or-no question, or None for any other request."""
    texts = [leaf for leaf in leaves(body) if isinstance(leaf, str)]
    for kind, question in prompts.load("judgements")["plain"].items():
        if any(text.startswith(question) for text in texts):
            return kind, max((text for text in texts if not text.startswith(question)), key=_size)
    return None


def _size(text):
    return ("(" in text or " " in text, len(text))


class Server:
    def __init__(self):
        self.opinions = []
        self.log = []
        self.replies = []
        self.hung_up = threading.Event()
        self._http = Listener(("127.0.0.1", 0), Handler)
        self._http.fake = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self._http.shutdown()
        self._http.server_close()

    def bodies(self, path):
        """Without the checks' yes-or-no questions, which are in `asked`."""
        sent = (body for seen, body, _ in self.log if seen.startswith(path))
        return [body for body in sent if not plain_question(body)]

    @property
    def asked(self):
        return [question for _, body, _ in self.log if (question := plain_question(body))]

    def opine(self, kind, *parts, reply="no"):
        """Otherwise it says yes to every check's question, and so takes each tool for a reader."""
        self.opinions += [(kind, part, reply) for part in parts or [""]]

    def _scripted(self, body):
        if question := plain_question(body):
            kind, text = question
            own = (said for of, part, said in self.opinions[::-1] if of == kind and part in text)
            return next(own, "yes")
        return self.replies.pop(0) if self.replies else Fail(500, {"error": "the script is over"})

    def script(self, *replies):
        self.replies += replies

    def next_reply(self, http):
        """The next scripted reply, or None if it was an error and has been sent."""
        reply = self._scripted(http.body)
        reply = reply(http.body) if callable(reply) else reply
        if isinstance(reply, Fail):
            http.send(reply.body, reply.status, reply.headers)
            return None
        return Say(reply) if isinstance(reply, str) else reply


class FakeOllama(Server):
    OPEN_TEMPLATE = "{{ range $i, $_ := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}"

    def __init__(self):
        super().__init__()
        self.models = {}
        self.pullable = set()
        self.create_error = None
        self.own_template = self.OPEN_TEMPLATE
        self.add("plain:8b")

    def add(self, name, size="8.0B", capabilities=("completion",), template=OPEN_TEMPLATE):
        self.models[name] = {
            "capabilities": list(capabilities),
            "details": {"parameter_size": size},
            "model_info": {"llama.context_length": 131072},
            "template": template,
            "digest": f"digest-of-{name}",
        }

    @property
    def chats(self):
        return self.bodies("/api/chat")

    def handle(self, http):
        name = (http.body or {}).get("model") if isinstance(http.body, dict) else None
        if http.path == "/api/version":
            http.send({"version": "0.24.0"})
        elif http.path == "/api/tags":
            http.send({"models": [{"model": key, **model} for key, model in self.models.items()]})
        elif http.path.startswith("/api/blobs/"):
            http.send(b"", 201)
        elif http.path == "/api/create":
            base = self.models.get(http.body.get("from"), {"template": self.own_template})
            if not self.create_error:
                self.add(name, "1.7B", template=http.body.get("template", base["template"]))
            http.send(self.create_error or {"status": "success"}, 500 if self.create_error else 200)
        elif http.path == "/api/pull":
            self._pull(http, name)
        elif name not in self.models:
            http.send({"error": f"model '{name}' not found"}, 404)
        elif http.path == "/api/delete":
            http.send(self.models.pop(name))
        elif http.path == "/api/show":
            http.send(self.models[name])
        elif http.body.get("tools") and "tools" not in self.models[name]["capabilities"]:
            http.send({"error": f"registry.ollama.ai/library/{name} does not support tools"}, 400)
        elif reply := self.next_reply(http):
            self._chat(http, reply)

    def _pull(self, http, name):
        lines = [{"status": "pulling manifest"}]
        if name in self.pullable:
            self.add(name, "4.7B", ("completion", "tools"))
            layer = {"status": "pulling 0123456789ab", "digest": "sha256:0", "total": 10}
            lines += [layer, layer | {"completed": 10}, {"status": "success"}]
        else:
            lines.append({"error": "pull model manifest: file does not exist"})
        self._lines(http, lines)

    def _chat(self, http, reply):
        def line(content, done=False, **message):
            message = {"role": "assistant", "content": content, **message}
            return {"model": http.body["model"], "message": message, "done": done}

        text = reply.text
        for stop in http.body["options"].get("stop", ()):
            text = text.partition(stop)[0]
        lines = [line(piece) for piece in pieces(text)]
        if http.body.get("logprobs"):
            top = [{"token": t, "logprob": math.log(p)} for t, p in reply.odds.items()]
            for item in lines:
                token = item["message"]["content"]
                item["logprobs"] = [{"token": token, "logprob": 0, "top_logprobs": top}]
        if reply.calls:
            calls = [{"function": {"name": n, "arguments": args}} for n, args in reply.calls]
            lines.append(line("", tool_calls=calls))
        if reply.end == "error":
            lines.append({"error": "the runner stopped"})
        elif reply.end not in ("drop", "silence"):
            counts = {"prompt_eval_count": 100, "eval_count": 10, "done_reason": reply.end}
            lines.append(line("", done=True) | counts)
        if http.body.get("stream") is False:
            lines = [lines[-1] | line(text, done=True)]
        self._lines(http, lines, delay=reply.delay, drop=reply.end == "drop")

    def _lines(self, http, lines, **options):
        http.stream((json.dumps(line) + "\n" for line in lines), "application/x-ndjson", **options)


def openai_error(status, message, code=None, param=None, headers=None):
    error = {"message": message, "type": "error", "param": param, "code": code}
    return Fail(status, {"error": error}, headers or {})


class FakeOpenAI(Server):
    listed = None
    """The entry for /models. A hosted service's says nothing of use."""

    @property
    def chats(self):
        return self.bodies("/v1/chat/completions")

    def handle(self, http):
        if http.path == "/v1/models":
            http.send({"data": [self.listed or {"id": "m", "owned_by": "system"}]})
            return
        if not (reply := self.next_reply(http)):
            return
        if http.path == "/v1/responses":
            self._respond(http, reply)
            return
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": piece} for piece in pieces(reply.thinking or "")]
        key = "refusal" if reply.end == "refusal" else "content"
        deltas += [{key: piece} for piece in pieces(reply.text)]
        for index, (name, args) in enumerate(reply.calls):
            text = args if isinstance(args, str) else json.dumps(args)
            first = {"id": f"call_{index}", "type": "function"}
            first["function"] = {"name": name, "arguments": text[:5]}
            for part in (first, {"function": {"arguments": text[5:]}}):
                deltas.append({"tool_calls": [{"index": index, **part}]})
        chunks = [{"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
        whole = reply.end not in ("drop", "silence", "error")
        if whole:
            chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reply.end}]})
            if http.body.get("stream_options", {}).get("include_usage"):
                usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
                chunks.append({"choices": [], "usage": usage})
        head = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
        data = [json.dumps(head | chunk) for chunk in chunks] + ["[DONE]"] * whole
        data += [json.dumps({"error": {"message": "overloaded"}})] * (reply.end == "error")
        events = (f"data: {item}\n\n" for item in data)
        http.stream(events, "text/event-stream", delay=reply.delay, drop=reply.end == "drop")

    def _respond(self, http, reply):
        output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}]
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        part = {"type": "refusal", "refusal": "No."} if reply.end == "refusal" else part
        output += [{"type": "message", "role": "assistant", "content": [part]}] * bool(reply.text)
        for at, (name, args) in enumerate(reply.calls):
            text = args if isinstance(args, str) else json.dumps(args)
            call = {"call_id": f"call_{len(self.log)}_{at}", "name": name, "arguments": text}
            output.append({"type": "function_call", **call})
        response = {"output": output, "usage": {"input_tokens": 100, "output_tokens": 10}}
        if reply.end == "length":
            response["incomplete_details"] = {"reason": "max_output_tokens"}
        sent = [{"type": "response.output_text.delta", "delta": p} for p in pieces(reply.text)]
        if reply.end not in ("drop", "silence", "error"):
            sent.append({"type": "response.completed", "response": response})
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in sent)
        http.stream(events, "text/event-stream", delay=reply.delay, drop=reply.end == "drop")


class Files(Server):
    """Serves `files` by path, with ranges. The first `drops` replies break off half way."""

    def __init__(self):
        super().__init__()
        self.files = {}
        self.drops = 0

    def handle(self, http):
        data = self.files.get(http.path)
        if not isinstance(data, bytes):
            http.send(data or {"error": "not found"}, 200 if data else 404)
            return
        start = int(http.headers.get("Range", "bytes=0-")[6:-1])
        if start >= len(data):
            http.send(b"", 416, {"Content-Range": f"bytes */{len(data)}"})
            return
        rest = data[start:]
        http.close_connection = self.drops > 0
        sent = rest[: len(rest) // 2] if self.drops > 0 else rest
        self.drops -= 1
        http.send(sent, 206 if start else 200, {"Content-Length": len(rest)})


@dataclass
class Span:
    name: str
    id: bytes
    parent: bytes
    trace: str
    error: str | None
    attributes: dict

    @property
    def kind(self):
        return self.attributes["openinference.span.kind"]


class Collector(Server):
    """Takes spans over OTLP/HTTP."""

    def __init__(self):
        super().__init__()
        self.spans = []
        self.raw = b""

    def handle(self, http):
        from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

        if http.command == "GET":
            http.send(b"OK")
            return
        self.raw += http.raw
        for resource in trace_service_pb2.ExportTraceServiceRequest.FromString(
            http.raw
        ).resource_spans:
            for span in (span for scope in resource.scope_spans for span in scope.spans):
                values = {
                    a.key: a.value.string_value or a.value.int_value or a.value.double_value
                    for a in span.attributes
                }
                error = span.status.message if span.status.code == 2 else None
                ids = (span.span_id, span.parent_span_id, span.trace_id.hex())
                self.spans.append(Span(span.name, *ids, error, values))
        http.send(b"")
