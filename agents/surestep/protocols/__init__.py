"""How a step travels between the loop and the model, and the parts to write your own with."""

from surestep.protocols.base import Ask, Dialogue, StepProtocol, assistant, system, user
from surestep.protocols.guided import Guided
from surestep.protocols.native import Native
from surestep.protocols.react import React
from surestep.protocols.reading import read_reply
from surestep.protocols.steps import Acted, Answer, Calls, Decision, Exchange, Retry, StepInput
from surestep.schemas.tool_schema import ToolSchema
from surestep.types import Completion, Message, ModelFacts, Prompt, Request

__all__ = [
    "Acted",
    "Answer",
    "Ask",
    "Calls",
    "Completion",
    "Decision",
    "Dialogue",
    "Exchange",
    "Guided",
    "Message",
    "ModelFacts",
    "Native",
    "Prompt",
    "React",
    "Request",
    "Retry",
    "StepInput",
    "StepProtocol",
    "ToolSchema",
    "assistant",
    "read_reply",
    "system",
    "user",
]
