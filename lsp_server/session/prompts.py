"""Asks the user for a choice or for text.

LSP has no request for text. An editor without Empryo's extension gets a scratch file to type in.
"""

import asyncio
import re
import time
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from empryo.agent.settings.trust import Question
from empryo.genome.files.snapshot import stamp_of
from empryo.lsp_server.session.client import Editor, wait_for_event
from empryo.lsp_server.session.convert import sendable, sendable_json

_HINT = re.compile(r"<!-- Empryo:.*?-->", re.DOTALL)
_POLL_SECONDS = 0.2
_TIMEOUT_SECONDS = 3600


async def choose(
    editor: Editor, kind: types.MessageType, text: str, yes: str, no: str
) -> bool | None:
    """Show two buttons, and return `None` if they are dismissed. Raises `JsonRpcException`."""
    chosen = await pick(editor, kind, text, yes, no)
    return chosen == yes if chosen else None


async def pick(editor: Editor, kind: types.MessageType, text: str, *titles: str) -> str | None:
    """Show buttons, and return the title of the one that is pressed. Raises `JsonRpcException`."""
    buttons = [types.MessageActionItem(title) for title in titles]
    params = types.ShowMessageRequestParams(kind, sendable(text), buttons)
    chosen = await editor.request(types.WINDOW_SHOW_MESSAGE_REQUEST, params)
    return str(chosen.title) if chosen else None


async def ask_for_trust(editor: Editor, question: str) -> bool | None:
    try:
        return await choose(editor, types.MessageType.Warning, question, "Yes", "No")
    except JsonRpcException:  # The editor cannot show buttons.
        command = question.command if isinstance(question, Question) else "empryo trust"
        editor.warn(f"{question}\nIf so, run `{command}` there.")
        return None


async def ask_for_text(editor: Editor, title: str, value: str = "") -> str | None:
    """Return what the user types, or `None` if they decline."""
    if editor.supports("empryoPrompt"):
        with suppress(JsonRpcException):
            params = {"title": title, **({"value": value} if value else {})}
            answer = await editor.request("empryo/prompt", sendable_json(params))
            return answer.strip() or None if isinstance(answer, str) else None
    hint = f"{title}\nType above and save."
    return await edit_in_scratch_file(editor, "empryo-question.md", value, hint)


async def edit_in_scratch_file(editor: Editor, name: str, text: str, hint: str) -> str | None:
    """Return `text` as the user saves it, or `None` if they close it. `hint` has a title line."""
    comment = f"<!-- Empryo: {hint} To cancel, close this without saving. -->"
    file = editor.scratch_file(name, f"{text}\n\n{comment}\n")
    if not editor.show_document(file):
        editor.info(f"Open {file}, type there and save. {hint.splitlines()[0]}")
    closed = editor.close_events[real_path := file.resolve()] = asyncio.Event()
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            return await _saved_text(file, closed)
    except TimeoutError:
        return None
    finally:
        del editor.close_events[real_path]


async def _saved_text(file: Path, closed: asyncio.Event) -> str | None:
    """Poll the disk, since an editor reports saves only for the server's own languages."""
    initial = stamp_of(str(file), 0)
    while True:
        was_closed = closed.is_set()
        stamp = stamp_of(str(file), time.time_ns())
        # A very new stamp may be that of a half-written file.
        if stamp and stamp != initial and (was_closed or not stamp[-1]):
            with suppress(FileNotFoundError):
                if text := _HINT.sub("", file.read_text("utf-8-sig", "replace")).strip():  # noqa: ASYNC240
                    return text
        if was_closed:
            return None
        await wait_for_event(closed, _POLL_SECONDS)
