"""Between LlamaIndex's messages and the turns that a protocol shows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from llama_index.core.agent.workflow import BaseWorkflowAgent
from llama_index.core.llms import ChatMessage, ImageBlock, TextBlock
from llama_index.core.memory import BaseMemory, ChatMemoryBuffer

from surestep.agent.turn_state import TurnState
from surestep.errors import UsageError
from surestep.protocols.steps import Exchange, folded


def memory_of(history: Sequence[Exchange]) -> BaseMemory:
    """It never trims, since the context budget does that, and tells the user."""
    messages = [
        ChatMessage(role=role, content=text)
        for past in history
        for role, text in (("user", past.question), ("assistant", past.answer))
    ]
    return ChatMemoryBuffer.from_defaults(messages, token_limit=1, tokenizer_fn=lambda _: [])


async def messages_for(
    agent: BaseWorkflowAgent, question: str | ChatMessage, memory: BaseMemory, state: object
) -> list[ChatMessage]:
    """Add the question to the memory, and give what LlamaIndex's workflow would give a step."""
    blocks = question.blocks if isinstance(question, ChatMessage) else [TextBlock(text=question)]
    await memory.aput(ChatMessage(role="user", blocks=[block.model_copy() for block in blocks]))
    *earlier, last = await memory.aget()
    last = last.model_copy(deep=True)
    if state and (texts := [block for block in last.blocks if isinstance(block, TextBlock)]):
        prompt: Any = agent.state_prompt
        texts[-1].text = prompt.format(state=state, msg=texts[-1].text)
    return [ChatMessage(role="system", content=agent.system_prompt or ""), *earlier, last]


def opening_state(
    messages: Sequence[ChatMessage], question: str, known: Sequence[Exchange]
) -> TurnState:
    """A turn's start, from the messages of a memory. `known` adds what the tools gave before."""
    last = max((i for i, message in enumerate(messages) if message.role == "user"), default=0)
    # LlamaIndex puts the state and memory blocks round the question, and a handoff after it.
    framed = "\n\n".join(message.content or "" for message in messages[last:])
    blocks = messages[last].blocks
    if other := next((b for b in blocks if not isinstance(b, TextBlock | ImageBlock)), None):
        raise UsageError(
            f"the question holds a {type(other).__name__}, and only text and pictures can be "
            "asked about. Give the agent a tool that reads it."
        )
    history = _with_their_calls(read_history(_with_broken(messages[:last], known)), known)
    pictures = [block for block in blocks if isinstance(block, ImageBlock)]
    return TurnState(
        question=question,
        framed="" if framed == question else framed,
        instructions="\n\n".join(m.content for m in messages if m.role == "system" and m.content),
        history=folded(history),
        pictures={"": pictures} if pictures else {},
    )


def _with_broken(messages: Sequence[ChatMessage], known: Sequence[Exchange]) -> Iterator[Any]:
    """A turn that wrote and then failed has left only its question in the memory."""
    broken = [past for past in known if past.broken]
    for message, after in zip(messages, [*messages[1:], None], strict=False):
        is_open = message.role == "user" and (after is None or after.role == "user")
        own = next((p for p in broken if is_open and p.question in (message.content or "")), None)
        yield from (message, ("assistant", own.answer)) if own else (message,)


def _with_their_calls(history: list[Exchange], known: Sequence[Exchange]) -> list[Exchange]:
    by_answer: dict[str, list[Exchange]] = defaultdict(list)
    for past in known:
        by_answer[past.answer].append(past)
    for at, past in reversed(list(enumerate(history))):
        if (alike := by_answer[past.answer]) and alike[-1].question in past.question:
            history[at] = alike.pop()
    # After a handoff, the answer is only the end of what the agents have said.
    if history and known and known[-1].waiting and history[-1].answer.endswith(known[-1].answer):
        history[-1] = known[-1]
    return history


def read_history(items: Iterable[Any]) -> list[Exchange]:
    """Pair questions with their answers. Those at the end that have none are left out."""
    history: list[Exchange] = []
    question: str | None = None
    for item in items:
        if isinstance(item, Exchange):
            history.append(item)
            continue
        role, content = _role_and_content(item)
        if role == "user":
            question = f"{question}\n\n{content}" if question else content
        elif role == "assistant" and content and (question is not None or not history):
            history.append(Exchange(question=question or "…", answer=content))
            question = None
        elif role == "assistant" and content:
            last = history.pop()
            history.append(last.model_copy(update={"answer": f"{last.answer}\n{content}"}))
    return history


def _role_and_content(item: Any) -> tuple[str, str]:
    match item:
        case ChatMessage():
            return item.role.value, item.content or ""
        case {"role": str(role), "content": str(content)}:
            return role, content
        case ("user" | "assistant" | "system" as role, str(content)):
            return role, content
    raise UsageError(
        f"{item!r:.60} is not a message.\n"
        'Give ChatMessages, {"role": ..., "content": ...} dicts or (role, content) pairs.'
    )
