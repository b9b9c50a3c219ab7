"""Each peer, set up for llama-server as its own documentation says, with surestep's limits."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, get_type_hints

from pydantic import create_model

from cases import CONTEXT, MAX_OUTPUT, MAX_STEPS

# After its last step, surestep asks once more for an answer.
MODEL_CALLS = MAX_STEPS + 1
TIMEOUT = 600

Tool = Callable[..., Any]
Ask = Callable[[str], Awaitable[str]]


@dataclass(frozen=True)
class Server:
    url: str
    model: str
    native_calls: bool
    behind: str
    """The model's own server, which is `url` unless that is a proxy."""


def stock(tools: list[Tool], server: Server, *, by_calls: bool = False) -> Ask:
    from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
    from llama_index.core.workflow import Context
    from llama_index.llms.openai_like import OpenAILike

    llm = OpenAILike(
        model=server.model,
        api_base=f"{server.url}/v1",
        api_key="none",
        is_chat_model=True,
        is_function_calling_model=by_calls,
        temperature=0,
        context_window=CONTEXT,
        max_tokens=MAX_OUTPUT,
        timeout=TIMEOUT,
    )
    agent = (FunctionAgent if by_calls else ReActAgent)(tools=list(tools), llm=llm)
    context = Context(agent)

    async def ask(question: str) -> str:
        # The stock agent raises on reaching max_iterations even when that step is the answer.
        return str(await agent.run(question, ctx=context, max_iterations=MODEL_CALLS + 1))

    return ask


def pydantic_ai(tools: list[Tool], server: Server) -> Ask:
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=f"{server.url}/v1", api_key="none")
    agent = Agent(
        OpenAIChatModel(server.model, provider=provider),
        tools=tools,
        # By default a second wrong argument would end the turn before its steps were used.
        retries=MODEL_CALLS,
        model_settings={"temperature": 0, "max_tokens": MAX_OUTPUT, "timeout": TIMEOUT},
    )
    history: list[Any] = []

    async def ask(question: str) -> str:
        limits = UsageLimits(request_limit=MODEL_CALLS)
        result = await agent.run(question, message_history=history, usage_limits=limits)
        history[:] = result.all_messages()
        return str(result.output)

    return ask


def langgraph(tools: list[Tool], server: Server) -> Ask:
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    limits = {"temperature": 0, "max_tokens": MAX_OUTPUT, "timeout": TIMEOUT}
    llm = ChatOpenAI(model=server.model, base_url=f"{server.url}/v1", api_key="none", **limits)
    agent = create_agent(llm, tools)
    history: list[Any] = []

    async def ask(question: str) -> str:
        given = {"messages": [*history, ("user", question)]}
        history[:] = (await agent.ainvoke(given, {"recursion_limit": 2 * MODEL_CALLS}))["messages"]
        return str(history[-1].text)

    return ask


def forge(tools: list[Tool], server: Server) -> Ask:
    import forge
    from forge import Message, MessageMeta, MessageRole, MessageType

    class CappedClient(forge.LlamafileClient):
        """Its constructor takes no output limit."""

        async def send(self, *args: Any, **options: Any) -> Any:
            options["passthrough"] = {"max_tokens": MAX_OUTPUT}
            return await super().send(*args, **options)

    def described(tool: Tool) -> forge.ToolDef:
        hints = get_type_hints(tool, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(tool).parameters.items()
        }
        spec = forge.ToolSpec(
            name=tool.__name__,
            description=inspect.getdoc(tool) or "",
            parameters=create_model(f"{tool.__name__}_parameters", **fields),
        )
        return forge.ToolDef(spec=spec, callable=tool)

    prompt = "You are a helpful assistant. Use the available tools to answer the user."
    workflow = forge.Workflow(
        name="assistant",
        description="Help the user.",
        tools={tool.name: tool for tool in [*map(described, tools), forge.respond_tool()]},
        required_steps=[],
        terminal_tool="respond",
        system_prompt_template=prompt,
    )
    history = [Message(MessageRole.SYSTEM, prompt, MessageMeta(MessageType.SYSTEM_PROMPT))]
    # Its guide says to leave failed attempts and their corrections out of later turns.
    lasting = (MessageType.TOOL_CALL, MessageType.TOOL_RESULT, MessageType.REASONING)
    runner = forge.WorkflowRunner(
        client=CappedClient(
            f"{server.model}.gguf",
            base_url=f"{server.url}/v1",
            temperature=0,
            mode="native" if server.native_calls else "prompt",
            timeout=TIMEOUT,
        ),
        context_manager=forge.ContextManager(forge.TieredCompact(keep_recent=2), CONTEXT),
        max_iterations=MODEL_CALLS,
        on_message=lambda new: history.append(new) if new.metadata.type in lasting else None,
    )

    async def ask(question: str) -> str:
        history.append(Message(MessageRole.USER, question, MessageMeta(MessageType.USER_INPUT)))
        answer = str(await runner.run(workflow, question, initial_messages=history))
        if server.native_calls:
            # With only calls between them, forge would merge the next question into this one.
            said = MessageMeta(MessageType.TEXT_RESPONSE)
            history.append(Message(MessageRole.ASSISTANT, answer, said))
        return answer

    return ask


FRAMEWORKS = {
    "stock": stock,
    "function-agent": partial(stock, by_calls=True),
    "langgraph": langgraph,
    "pydantic-ai": pydantic_ai,
    "forge": forge,
}
