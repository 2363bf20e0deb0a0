"""A real `ollama serve`, with a model too small to do more than prove the wiring."""

import os
import socket
import subprocess
import threading
from contextlib import aclosing
from pathlib import Path

import pytest

from empryo.agent.conversation import Conversation
from empryo.agent.engine import Engine
from empryo.agent.events import TextDelta
from empryo.agent.llm.messages import Prompt, Reply, Request, ToolCall, ToolResult
from empryo.agent.llm.ollama_model import OllamaModel
from empryo.agent.llm.providers import choose
from empryo.agent.run import run_agent
from empryo.genome.errors import BadInput
from tests.conftest import missing, program

STORE = Path(__file__).parents[2] / ".tools" / "ollama-store"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    ollama = program("ollama", "ollama/bin")
    if not STORE.is_dir():
        missing("The test model")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path_factory.mktemp("ollama")),
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(STORE),
        "OLLAMA_NO_CLOUD": "1",
    }
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([ollama, "serve"], env=env, **output) as server:
        drain = threading.Thread(target=server.stdout.read, daemon=True)
        try:
            assert any(b"Listening on" in line for line in server.stdout), "Ollama did not start"
            drain.start()
            yield address
        finally:
            server.terminate()
            if drain.is_alive():
                drain.join()


@pytest.fixture(autouse=True)
def served(isolated, address, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", address)


async def test_a_run_finds_the_model_and_streams_from_it(root):
    events = []
    result = await run_agent(Engine(root), "Say hello.", on_event=events.append, max_steps=1)
    deltas = [event.text for event in events if isinstance(event, TextDelta)]
    assert len(deltas) > 1
    assert "".join(deltas).strip() == result.text
    assert (result.model, result.cost) == ("ollama/smol:latest", None)
    assert result.usage.input_tokens > 200
    assert result.usage.output_tokens >= len(deltas)


async def test_a_call_and_its_result_reach_the_model():
    call = ToolCall("call_1", "find", {"query": "total"})
    sent = [{"function": {"name": call.name, "arguments": call.arguments}}]
    native = {"role": "assistant", "content": "", "thinking": "", "tool_calls": sent}
    model, used = OllamaModel("smol"), []
    for found in ("none", "none " * 40):
        answer = Prompt(results=(ToolResult(call, found),))
        messages = [Prompt("Go"), Reply("", (call,), "complete", (native,)), answer]
        await model.reply(Request("Hi.", [], messages), print, used.append)
    await model.close()
    assert used[1].input_tokens >= used[0].input_tokens + 39


async def test_a_prompt_beyond_the_model_is_refused_and_not_truncated():
    async with aclosing(Conversation(choose("ollama/smol"), "Hi.", [], print)) as conversation:
        reply = await conversation.ask(Prompt("one two three " * 3000))
    assert reply.stop == "context_full"


async def test_an_unknown_model():
    async with aclosing(Conversation(choose("ollama/absent"), "Hi.", [], print)) as conversation:
        with pytest.raises(BadInput, match="ollama pull absent"):
            await conversation.ask(Prompt("Hello"))
