"""Stand-ins for Anthropic's and Gemini's APIs, which refuse what the real ones are said to."""

import base64
import json

from fakes import Fail, Server, pieces


def anthropic_error(status, kind, message, headers=None):
    body = {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_1"}
    return Fail(status, body, headers or {})


class FakeAnthropic(Server):
    @property
    def chats(self):
        return self.bodies("/v1/messages")

    def _fault(self, body):
        if {"temperature", "top_p", "top_k"} & set(body) or "max_tokens" not in body:
            return "sampling fields are not allowed, and max_tokens is required"
        if body["messages"][-1]["role"] == "assistant":
            return "this model does not support assistant message prefill"
        if body.get("tool_choice", {}).get("type", "auto") != "auto":
            return "forced tool choice is not supported"
        blocks = [block for message in body["messages"] for block in message["content"]]
        used = [block["id"] for block in blocks if block["type"] == "tool_use"]
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        return "each tool_use needs its tool_result" if used != answered else None

    def handle(self, http):
        if fault := self._fault(http.body):
            http.send(anthropic_error(400, "invalid_request_error", fault).body, 400)
            return
        if not (reply := self.next_reply(http)):
            return
        usage = {"input_tokens": 100, "output_tokens": 1}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        events = [{"type": "message_start", "message": message | {"model": "m", "usage": usage}}]
        texts = [{"type": "text_delta", "text": piece} for piece in pieces(reply.text)]
        blocks = [({"type": "text", "text": ""}, texts)] if texts else []
        if reply.thinking is not None:
            signed = {"type": "signature_delta", "signature": "signed"}
            blocks.insert(0, ({"type": "thinking", "thinking": "", "signature": ""}, [signed]))
        for name, args in reply.calls:
            text = args if isinstance(args, str) else json.dumps(args)
            start = {"type": "tool_use", "id": f"toolu_{len(self.log)}_{len(blocks)}", "name": name}
            parts = [{"type": "input_json_delta", "partial_json": p} for p in (text[:5], text[5:])]
            blocks.append((start | {"input": {}}, parts))
        for index, (start, deltas) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            events.append({"type": "content_block_stop", "index": index})
        if reply.end == "error":
            events.append(anthropic_error(529, "overloaded_error", "Overloaded").body)
        elif reply.end not in ("drop", "silence"):
            usual = "tool_use" if reply.calls else "end_turn"
            reason = {"stop": usual, "length": "max_tokens"}.get(reply.end, reply.end)
            ending = {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}
            events += [{"type": "message_delta"} | ending, {"type": "message_stop"}]
        lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        http.stream(lines, "text/event-stream", delay=reply.delay, drop=reply.end == "drop")


def gemini_error(status, kind, message, delay=None):
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}
    error = {"code": status, "message": message, "status": kind, "details": [info] * bool(delay)}
    return Fail(status, {"error": error})


class FakeGemini(Server):
    SIGNATURE = "c2lnbmVk"
    UNSIGNED = base64.b64encode(b"skip_thought_signature_validator").decode()
    gives_ids = False

    @property
    def chats(self):
        return self.bodies("/v1beta/models/")

    def _fault(self, body):
        contents = body["contents"]
        if "temperature" in body.get("generationConfig", {}) or contents[-1]["role"] == "model":
            return "sampling fields, and a last turn by the model, are not supported"
        for index, content in reversed(list(enumerate(contents))):
            if content["role"] == "user" and "text" in content["parts"][0]:
                return None  # Earlier turns are not checked.
            if calls := [part for part in content["parts"] if "functionCall" in part]:
                results = [part["functionResponse"] for part in contents[index + 1]["parts"]]
                if calls[0].get("thoughtSignature") not in (self.SIGNATURE, self.UNSIGNED):
                    return "function call is missing a thought_signature"
                if [c["functionCall"]["name"] for c in calls] != [r["name"] for r in results]:
                    return "each function call needs its function response"
        return None

    def handle(self, http):
        if fault := self._fault(http.body):
            http.send(gemini_error(400, "INVALID_ARGUMENT", fault).body, 400)
            return
        if not (reply := self.next_reply(http)):
            return
        parts = [[{"text": piece}] for piece in pieces(reply.text)]
        if calls := [{"functionCall": {"name": name, "args": args}} for name, args in reply.calls]:
            for number, call in enumerate(calls if self.gives_ids else ()):
                call["functionCall"]["id"] = f"call_416277{number}"
            parts.append([calls[0] | {"thoughtSignature": self.SIGNATURE}, *calls[1:]])
        chunks = [{"candidates": [{"content": {"role": "model", "parts": p}}]} for p in parts]
        if reply.end == "blocked":
            chunks = [{"promptFeedback": {"blockReason": "SAFETY"}}]
        elif reply.end == "error":
            chunks.append(gemini_error(503, "UNAVAILABLE", "The model is overloaded.").body)
        elif reply.end not in ("drop", "silence"):
            reason = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}[reply.end]
            usage = {"promptTokenCount": 100, "candidatesTokenCount": 10}
            usage |= {"thoughtsTokenCount": len(pieces(reply.thinking))} if reply.thinking else {}
            chunks.append({"candidates": [{"finishReason": reason}], "usageMetadata": usage})
        lines = (f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks)
        http.stream(lines, "text/event-stream", delay=reply.delay, drop=reply.end == "drop")
