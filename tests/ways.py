"""The three ways to ask an agent, with one interface, so that a test can go through each."""

import asyncio
from dataclasses import dataclass

from llama_index.core.agent.workflow import AgentWorkflow
from llama_index.core.workflow import Context

WAYS = ("chat", "run", "workflow")


@dataclass
class Said:
    text: str
    status: str
    results: list
    """What each call gave, or its error."""
    output: dict | None


class Asker:
    def __init__(self, way, agent):
        self.way, self.agent = way, agent
        self.runner = AgentWorkflow([agent]) if way == "workflow" else agent
        self.context = Context(self.runner)

    def __call__(self, question, **options):
        return asyncio.run(self.ask(question, **options))

    async def ask(self, question, **options):
        if self.way == "chat":
            reply = await self.agent.achat(question)
            results = [call.error or call.result for call in reply.calls if not call.refused]
            output = reply.output.model_dump() if reply.output else None
            return Said(reply.text, reply.status, results, output)
        handler = self.runner.run(question, ctx=self.context, **options)
        try:
            output = await asyncio.shield(handler.stop_event_result())
        except asyncio.CancelledError:
            await handler.cancel_run()
            raise
        output = output.result
        outputs = [call.tool_output for call in output.tool_calls if hasattr(call, "tool_output")]
        results = [out.content if out.is_error else out.raw_output for out in outputs]
        status = output.response.additional_kwargs["status"]
        return Said(str(output), status, results, output.structured_response)
