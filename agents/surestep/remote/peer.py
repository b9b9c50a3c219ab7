"""Talking to one A2A server with the official SDK, and saying what went wrong."""

import asyncio
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

import httpx
import tenacity
from a2a import helpers, types
from a2a.client import A2ACardResolver, Client, ClientCallContext, ClientConfig, ClientFactory

from surestep.errors import ServiceError, SurestepError, UsageError, describe
from surestep.prompts import say
from surestep.remote import wire
from surestep.remote.peer_answers import Answered, Gathered
from surestep.system.process import is_loopback
from surestep.text.formatting import one_line
from surestep.text.secrets import redact, remember_secret
from surestep.types import Call

LOOP = "peers"
"""Connections belong to one event loop, so all requests to peers share this one."""
_CARD_SECONDS = 5
_POLL_SECONDS = 0.5
_TRIES_WHEN_BUSY = 4
_MOST_HISTORY = 200_000


@dataclass(frozen=True)
class Question:
    text: str
    caller: wire.Caller
    last: Answered | None
    headers: Mapping[str, str]


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, "localhost" if is_loopback(url.host) else url.host, url.port


def _is_busy(error: BaseException) -> bool:
    """A 429 turns a question away before anything has run, so it is safe to ask again."""
    cause = error.__cause__ or error
    return isinstance(cause, httpx.HTTPStatusError) and cause.response.status_code == 429


def _checked(url: object) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        text = url.strip() if isinstance(url, str) else ""
        found = httpx.URL(text if "://" in text else f"http://{text}")
        fits = (found.port or 0) < 2**16 and re.fullmatch(r"[\w.:-]+", found.host)
        if fits and found.scheme in ("http", "https"):
            return found
    raise UsageError(f"{url!r:.200} is not an agent's address. Write it as http://HOST:PORT.")


class Peer:
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        if key is not None and not (isinstance(key, str) and key.isascii() and key.isprintable()):
            raise UsageError("api_key holds characters that no key has. Copy the key again.")
        remember_secret(key)
        self._address, self._key, self._timeout = _checked(url), (key or "").strip(), timeout
        self.url = str(self._address.copy_with(userinfo=b"", query=None)).rstrip("/")
        self._card: types.AgentCard | None = None

    @property
    def nickname(self) -> str:
        path = self._address.path.partition("/.well-known/")[0].strip("/")
        return path.rpartition("/")[2] or f"agent_{self._address.port or self._address.host}"

    @cached_property
    def _http(self) -> httpx.AsyncClient:
        async def sign(request: httpx.Request) -> None:
            if not self._key:
                return
            if _origin(request.url) != _origin(self._address):
                raise UsageError(
                    f"the card at {self.url} points to {request.url.netloc.decode()}, "
                    "which is not sent the key.\nIf you trust that address, give it as the URL."
                )
            request.headers["Authorization"] = f"Bearer {self._key}"

        return httpx.AsyncClient(
            timeout=httpx.Timeout(self._timeout, connect=min(self._timeout, _CARD_SECONDS)),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
            trust_env=not is_loopback(self._address.host),
            event_hooks={"request": [sign]},
        )

    async def card(self) -> types.AgentCard:
        if self._card is None:
            base, path = str(self._address.copy_with(query=None, fragment=None)).rstrip("/"), None
            if self._address.path.lower().endswith(".json"):
                base, _, path = base.rpartition("/")
            with self._explained(card=True):
                async with asyncio.timeout(min(self._timeout, _CARD_SECONDS)):
                    self._card = await A2ACardResolver(self._http, base).get_agent_card(
                        path, {"params": self._address.params}
                    )
        return self._card

    async def ask(
        self, question: Question, seconds: float | None, on_call: Callable[[Call], None]
    ) -> Answered:
        gathered, client = Gathered(self.url, on_call), None
        try:
            async with asyncio.timeout(seconds):
                card = await self.card()
                with self._explained():
                    bindings = ["JSONRPC", "HTTP+JSON"]
                    config = ClientConfig(
                        httpx_client=self._http, supported_protocol_bindings=bindings
                    )
                    client = ClientFactory(config).create(card)
                    await self._follow(client, _request(question, card), question, gathered)
        except BaseException as error:
            self._card = None  # It may come back as something else.
            if client and gathered.task_id and gathered.working:
                # Shielded, since the caller's own deadline may cancel this as well.
                await asyncio.shield(_cancel(client, gathered.task_id))
            if isinstance(error, TimeoutError):
                raise ServiceError(
                    f"the agent at {self.url} gave no answer before the deadline."
                ) from None
            raise
        return gathered.answered()

    async def _follow(
        self, client: Client, request: types.SendMessageRequest, question: Question, got: Gathered
    ) -> None:
        context = ClientCallContext(service_parameters=dict(question.headers))
        async for attempt in tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_is_busy),
            stop=tenacity.stop_after_attempt(_TRIES_WHEN_BUSY),
            wait=tenacity.wait_exponential_jitter(1, 8, jitter=0.5),
            reraise=True,
        ):
            with attempt:
                async for response in client.send_message(request, context=context):
                    got.add(response)
        async with asyncio.timeout(self._timeout):
            while got.working and got.task_id:
                await asyncio.sleep(_POLL_SECONDS)
                task = await client.get_task(types.GetTaskRequest(id=got.task_id))
                got.add(types.StreamResponse(task=task))

    @contextmanager
    def _explained(self, *, card: bool = False) -> Iterator[None]:
        try:
            yield
        except SurestepError:
            raise
        except Exception as error:
            raise ServiceError(self._explanation(error.__cause__ or error, card)) from None

    def _explanation(self, cause: BaseException, card: bool) -> str:
        peer = f"the agent at {self.url}"
        if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
            return (
                f"{peer} cannot be reached ({describe(cause)}).\n"
                "Check the address, and start it with `surestep serve` if it is yours."
            )
        if isinstance(cause, TimeoutError | httpx.TimeoutException):
            return f"{peer} did not answer in time.\nCheck that it is well, or raise timeout."
        if isinstance(cause, httpx.TransportError):
            return f"{peer} went away before it had answered.\nCheck that it runs, and ask again."
        detail = one_line(describe(cause))
        if isinstance(cause, httpx.HTTPStatusError):
            status = cause.response.status_code
            if status == 401:
                problem = "refused the key" if self._key else "needs a key"
                return (
                    f"{peer} {problem}.\nGive its key as api_key, or as key_env in surestep.toml."
                )
            detail = f"HTTP {status}"
            with suppress(Exception):
                detail += f": {one_line(cause.response.json()['error']['message'], 300)}"
        if card:
            return (
                f"{self.url} has no A2A agent card ({detail}).\n"
                "Give the server's own address, or that of its card."
            )
        return redact(f"{peer} did not take the question ({detail}).\nSee its log, and ask again.")


def _request(question: Question, card: types.AgentCard) -> types.SendMessageRequest:
    text, caller, last = question.text, question.caller, question.last
    history, size = [], 0
    for role, content in reversed(caller.history):  # No model reads more, and servers refuse it.
        if (size := size + len(content.encode())) > _MOST_HISTORY:
            break
        history.append((role, content))
    history.reverse()
    ours = any(extension.uri == wire.EXTENSION for extension in card.capabilities.extensions)
    if history and not (ours or (last and last.context_id)):
        earlier = "\n".join(f"{role}: {content}" for role, content in history)
        text = say("with_history", history=earlier, question=text)
    message = helpers.new_text_message(text, role=types.Role.ROLE_USER)
    if last and not ours:
        message.context_id, message.task_id = last.context_id, last.open_task
    metadata = wire.pack(caller.model_copy(update={"history": history})) if ours else None
    return types.SendMessageRequest(message=message, metadata=metadata)


async def _cancel(client: Client, task: str) -> None:
    """Other servers go on with a task when its client leaves."""
    with suppress(Exception):
        await asyncio.wait_for(client.cancel_task(types.CancelTaskRequest(id=task)), 2)
