"""Running a turn as an A2A task, and remembering the latest tasks."""

import asyncio
import json
from collections import OrderedDict
from contextlib import aclosing

from a2a import helpers, types
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import EventQueue
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from pydantic import ValidationError

from surestep import events
from surestep.errors import SurestepError, UsageError
from surestep.remote import wire
from surestep.server.guard import visit
from surestep.server.registry import AgentRegistry, RefusedError
from surestep.text.secrets import hide_keys

_MOST_KEPT = 256
_MOST_MESSAGES = 100
_OPEN = (types.TaskState.TASK_STATE_SUBMITTED, types.TaskState.TASK_STATE_WORKING)


class RecentTasks(InMemoryTaskStore):
    def __init__(self) -> None:
        super().__init__()
        self._ended: OrderedDict[str, None] = OrderedDict()

    async def save(self, task: types.Task, context: ServerCallContext) -> None:
        await super().save(task, context)
        if task.status.state not in _OPEN:
            self._ended[task.id] = None
        if len(self._ended) > _MOST_KEPT:
            await self.delete(self._ended.popitem(last=False)[0], context)

    async def list(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        """Clients are not told apart, so each can list only a context whose id it knows."""
        if params.context_id:
            return await super().list(params, context)
        return types.ListTasksResponse()


def _question(message: types.Message) -> str:
    if any(part.WhichOneof("content") in ("raw", "url") for part in message.parts):
        raise UsageError("only text and data are understood. Leave the files out.")
    data = (json.dumps(item, ensure_ascii=False) for item in helpers.get_data_parts(message.parts))
    return "\n".join([*helpers.get_text_parts(message.parts), *data])


class Executor(AgentExecutor):
    def __init__(self, registry: AgentRegistry, name: str) -> None:
        self._registry, self._name = registry, name
        self._contexts: OrderedDict[str, list[tuple[str, str]]] = OrderedDict()

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = TaskUpdater(event_queue, context.task_id or "", context.context_id or "")
        working = helpers.new_task(task.task_id, task.context_id, _OPEN[1])
        if context.message:
            working.history.append(context.message)
        current = visit.get()
        try:
            with self._registry.seat(current):
                # A task that has asked for a yes is carried on, and not made again.
                await (
                    task.start_work()
                    if context.current_task
                    else event_queue.enqueue_event(working)
                )
                turn = asyncio.ensure_future(self._answer(context, task))
                leaving = asyncio.ensure_future(current.gone.wait())
                try:
                    await asyncio.wait([turn, leaving], return_when=asyncio.FIRST_COMPLETED)
                finally:
                    leaving.cancel()
                    turn.cancel()
                    await asyncio.gather(turn, return_exceptions=True)
                await task.cancel() if turn.cancelled() else turn.result()
        except RefusedError:  # Its client left at once, and the seat has been taken since.
            await event_queue.enqueue_event(working)
            await task.cancel()
        except SurestepError as error:
            await task.failed(task.new_agent_message([helpers.new_text_part(str(error))]))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()

    async def _answer(self, context: RequestContext, task: TaskUpdater) -> None:
        try:
            sent = wire.unpack(wire.Caller, context.metadata)
        except ValidationError:
            raise UsageError("the surestep metadata cannot be read. Leave it out.") from None
        caller = sent or wire.Caller(history=self._contexts.get(task.context_id, []))
        scope = caller.scope_for(self._registry.agents[self._name], self._name)
        question = _question(context.message or types.Message())
        headers = context.call_context.state.get("headers", {})
        turn = self._registry.turn(self._name, question, caller.history, scope, headers)
        async with aclosing(turn):
            async for event in turn:
                if isinstance(event, events.ToolFinished) and sent:
                    progress = wire.pack(wire.Progress(call=event.call))
                    await task.update_status(_OPEN[1], metadata=progress)
                elif isinstance(event, events.TurnFinished):
                    reply = event.reply
        text = hide_keys(reply.text)
        if not sent:
            self._remember(task.context_id, caller.history, question, text)
        spent = 0 if caller.steps is None else max(caller.steps - int(scope.steps), 0)
        outcome = wire.pack(wire.Outcome(reply=reply, steps=spent))
        await task.add_artifact([helpers.new_text_part(text)], name="answer", metadata=outcome)
        if reply.pending:
            await task.requires_input(task.new_agent_message([helpers.new_text_part(text)]))
        else:
            await task.complete()

    def _remember(self, key: str, past: list[tuple[str, str]], question: str, answer: str) -> None:
        self._contexts[key] = [*past, ("user", question), ("assistant", answer)][-_MOST_MESSAGES:]
        self._contexts.move_to_end(key)
        if len(self._contexts) > _MOST_KEPT:
            self._contexts.popitem(last=False)
