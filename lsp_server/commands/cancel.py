"""empryo.cancel: stop the agent, for editors that cannot cancel a progress bar."""

from pydantic import BaseModel

from empryo.lsp_server.workspace import Workspace


class Cancel(BaseModel):
    token: str | None = None
    """From `empryo.instruct`. Without it, every run is stopped."""


async def cancel(workspace: Workspace, request: Cancel) -> dict[str, object]:
    return {"cancelled": workspace.editor.cancel(request.token)}
