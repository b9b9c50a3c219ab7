"""The model's replies, kept by prompt. At temperature 0 the same prompt gets the same reply."""

import threading
from collections.abc import Callable

import folders
from cases import MAX_OUTPUT
from surestep import ReActAgent
from surestep.evals.running import fingerprint
from surestep.system.home import write_atomically
from surestep.types import Completion, Prompt

_writing = threading.Lock()


def cap_and_keep(agent: ReActAgent, model: str, *, reuse: bool) -> list[Prompt]:
    """Limit the length of the agent's replies and keep them. The list gains each that is reused."""
    complete, reused = agent.model.complete, []
    folder = folders.CACHE / "replies" / model
    folder.mkdir(parents=True, exist_ok=True)

    async def kept(prompt: Prompt, on_text: Callable[[str], None]) -> Completion:
        cap = min(prompt.max_tokens or MAX_OUTPUT, MAX_OUTPUT)
        prompt = prompt.model_copy(update={"max_tokens": cap})
        path = folder / fingerprint(prompt)
        if reuse and path.exists():
            reused.append(prompt)
            return Completion.model_validate_json(path.read_bytes())
        completion = await complete(prompt, on_text)
        with _writing:
            write_atomically(path, completion.model_dump_json())
        return completion

    agent.model.complete = kept  # type: ignore[method-assign]
    return reused
