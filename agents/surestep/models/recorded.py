"""A model that gives the completions of a recording."""

from collections.abc import Sequence

from pydantic import Field

from surestep.errors import ModelError
from surestep.models.base import Model, OnText
from surestep.models.scripted import ScriptedLLM
from surestep.types import Completion, ModelFacts, Prompt


class RecordedLLM(ScriptedLLM):
    facts: ModelFacts | None = None
    completions: list[Completion] = Field(default_factory=list)

    @classmethod
    def of(cls, facts: ModelFacts, completions: Sequence[Completion]) -> "RecordedLLM":
        llm = cls()
        llm.facts, llm.completions = facts, list(completions)
        return llm


class RecordedModel(Model):
    llm: RecordedLLM

    async def facts(self) -> ModelFacts:
        return self.llm.facts or await super().facts()

    async def complete(self, prompt: Prompt, on_text: OnText) -> Completion:
        if not self.llm.completions:
            raise ModelError("the model is asked once more than it was in the recording")
        return self.llm.completions.pop(0)
