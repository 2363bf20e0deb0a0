"""A model server on loopback that answers from a script, as Anthropic or as Ollama.

    with ScriptedModel(call("show", target="total"), edit(op), "Done.") as model:
        model.use(monkeypatch)          # or give `model.env()` to a child process
        ...
    model.requests                      # each body, as it was sent
    model.results()                     # each tool result's text

A turn is a string, a `Turn`, a `Fault`, or a function from the request to one of those. The
function runs while the request waits, so it can change files behind the agent's back.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-ant-scripted-0123456789"


@dataclass(frozen=True)
class Turn:
    text: str = ""
    calls: tuple = ()
    """Pairs of a name and arguments. Arguments given as a string are sent as they are."""
    thinking: str = ""
    stop: str | None = None
    """The provider's own stop reason, where it is not the usual one."""
    ending: str = "complete"
    """Or, once the content is sent: `drop` the connection, `close` the body properly, send an
    `error`, or `hang` until `release` is set."""
    usage: tuple = (100, 20, 0, 0)
    """Input, output, cache read, cache write."""


@dataclass(frozen=True)
class Fault:
    status: int
    message: str = "scripted fault"


def call(tool, /, **arguments):
    return Turn(calls=((tool, arguments),))


def edit(*ops):
    return call("edit", ops=list(ops))


HANG = Turn("Working", ending="hang")


class ScriptedModel:
    def __init__(self, *script, models=None):
        self.script = list(script)
        self.models = {"scripted:latest": ["completion", "tools"]} if models is None else models
        """What Ollama has installed, with each model's capabilities."""
        self.requests = []
        self.rejected = []
        """Why requests were refused. Any entry fails the test when the block ends."""
        self.hanging = threading.Event()
        self.release = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self.release.set()
        self._server.shutdown()
        self._server.server_close()
        assert kind or not self.rejected, self.rejected

    def env(self, provider="anthropic"):
        if provider == "ollama":
            return {"OLLAMA_HOST": self.url}
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}

    def use(self, monkeypatch, provider="anthropic"):
        for name, value in self.env(provider).items():
            monkeypatch.setenv(name, value)
        return self

    def results(self):
        """The text of each tool result in the latest request."""
        found = []
        for message in self.requests[-1]["messages"]:
            if message["role"] == "tool":
                found.append(message["content"])
            found += [b["content"] for b in _blocks(message) if b["type"] == "tool_result"]
        return found

    def next_turn(self, request, problem):
        self.requests.append(request)
        if problem := problem or (None if self.script else "the script has run out"):
            self.rejected.append(problem)
            return Fault(400, problem)
        turn = self.script.pop(0)
        turn = turn(request) if callable(turn) else turn
        return Turn(turn) if isinstance(turn, str) else turn


def signature(thinking):
    return f"signed:{thinking[::-1]}"


def _blocks(message):
    content = message.get("content", "")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def anthropic_problem(request):
    """Why the Messages API would answer 400, or `None`."""
    messages = request["messages"]
    system = _blocks({"content": request.get("system", [])})
    blocks = [block for message in messages for block in _blocks(message)]
    marked = [request, *request.get("tools", []), *system, *blocks]
    if sum("cache_control" in each for each in marked) > 4:
        return "A maximum of 4 blocks with cache_control may be provided"
    if not messages or messages[-1]["role"] != "user":
        return "the conversation must end with a user message"
    for block in blocks:
        if block["type"] == "text" and not block["text"].strip():
            return "text content blocks must contain non-whitespace text"
        if block["type"] == "thinking" and block["signature"] != signature(block["thinking"]):
            return "thinking blocks cannot be modified"
        if block["type"] == "tool_use" and not isinstance(block["input"], dict):
            return "tool_use.input: Input should be a valid dictionary"
        if block["type"] == "tool_result" and block.get("is_error") and not block["content"]:
            return "content cannot be empty if is_error is true"
    asked = []
    for message in messages:
        content = _blocks(message)
        if not content:
            return "all messages must have non-empty content"
        answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id", "") for block in content[: len(asked)]]
        if not sorted(asked) == sorted(answered) == sorted(leading):
            return "each tool_use needs its tool_result at the start of the next message"
        asked = [block["id"] for block in content if block["type"] == "tool_use"]
    return None


def _halves(text):
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def _anthropic_content(turn, number):
    """Each block as it starts, with its deltas."""
    if turn.thinking:
        deltas = [{"type": "thinking_delta", "thinking": part} for part in _halves(turn.thinking)]
        signed = {"type": "signature_delta", "signature": signature(turn.thinking)}
        yield {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signed]
    if turn.text:
        deltas = [{"type": "text_delta", "text": part} for part in _halves(turn.text)]
        yield {"type": "text", "text": ""}, deltas
    for index, (name, arguments) in enumerate(turn.calls):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        parts = _halves(text) if arguments else [""]
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in parts]
        block = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": {}}
        yield block, deltas


_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def _anthropic_error(fault):
    kind = _ERROR_TYPES.get(fault.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": fault.message}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # A cancelled run hangs up.
            super().handle()

    def do_GET(self):
        names = [{"name": name, "model": name} for name in self.server.model.models]
        self._json(200 if self.path == "/api/tags" else 404, {"models": names})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        routes = {"/v1/messages": self._messages, "/api/chat": self._chat, "/api/show": self._show}
        routes[self.path.partition("?")[0]](self.server.model, request)

    def _messages(self, model, request):
        key = self.headers["x-api-key"] or self.headers["authorization"].removeprefix("Bearer ")
        if key != KEY:
            return self._json(401, _anthropic_error(Fault(401, f"invalid API key {key}")))
        turn = model.next_turn(request, anthropic_problem(request))
        if isinstance(turn, Fault):
            return self._json(turn.status, _anthropic_error(turn))
        self._begin("text/event-stream")
        used, written, cache_read, cache_write = turn.usage
        usage = {
            "input_tokens": used,
            "output_tokens": 1,
            "cache_read_input_tokens": cache_read,
            "cache_creation_input_tokens": cache_write,
        }
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        self._event("message_start", message={**message, "model": request["model"], "usage": usage})
        self._event("ping")
        for index, (block, deltas) in enumerate(_anthropic_content(turn, len(model.requests))):
            self._event("content_block_start", index=index, content_block=block)
            for delta in deltas:
                self._event("content_block_delta", index=index, delta=delta)
            self._event("content_block_stop", index=index)
        if self._goes_on(model, turn):
            stop = turn.stop or ("tool_use" if turn.calls else "end_turn")
            self._event(
                "message_delta", delta={"stop_reason": stop}, usage={"output_tokens": written}
            )
            self._event("message_stop")
        elif turn.ending == "error":
            self._event("error", error=_anthropic_error(Fault(529, "Overloaded"))["error"])
        return self._end(turn)

    def _show(self, model, request):
        self._json(200, {"model_info": {}, "capabilities": model.models[request["model"]]})

    def _chat(self, model, request):
        name = request["model"]
        if name not in model.models and f"{name}:latest" not in model.models:
            return self._json(404, {"error": f"model '{name}' not found"})
        turn = model.next_turn(request, None)
        if isinstance(turn, Fault):
            return self._json(turn.status, {"error": turn.message})
        self._begin("application/x-ndjson")
        parts = [{"thinking": part} for part in _halves(turn.thinking)]
        parts += [{"content": part} for part in _halves(turn.text)]
        parts += [
            {"tool_calls": [{"function": {"name": n, "arguments": a}}]} for n, a in turn.calls
        ]
        blank = {"role": "assistant", "content": ""}
        for part in parts:
            self._line(model=name, message=blank | part, done=False)
        if self._goes_on(model, turn):
            counts = {"prompt_eval_count": turn.usage[0], "eval_count": turn.usage[1]}
            self._line(message=blank, done=True, done_reason=turn.stop or "stop", **counts)
        elif turn.ending == "error":
            self._line(error="the model runner has stopped")
        return self._end(turn)

    def _goes_on(self, model, turn):
        if turn.ending == "hang":
            model.hanging.set()
            model.release.wait()
        return turn.ending in ("complete", "hang")

    def _json(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def _begin(self, content_type):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()

    def _event(self, kind, **fields):
        self._chunk(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n")

    def _line(self, **fields):
        self._chunk(json.dumps(fields) + "\n")

    def _chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _end(self, turn):
        if turn.ending == "drop":
            self.close_connection = True
        else:
            self._chunk("")
