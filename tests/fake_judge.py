"""An Ollama whose model has opinions, so that a script holds only the steps."""

from fakes import FakeOllama, Say
from surestep import prompts
from surestep.checks.judge import wording

KINDS = {kind: wording(kind) for kind in prompts.load("judgements") if kind != "plain"}


def last(body, role):
    return [message["content"] for message in body["messages"] if message["role"] == role][-1]


def judged(body):
    """The kind and the text of a check's question, or None for a step."""
    if not (body["options"].get("num_predict") == 1 and body.get("logprobs")):
        return None
    kind = next(
        kind for kind, words in KINDS.items() if words["prefill"] == last(body, "assistant")
    )
    return kind, last(body, "user").rpartition("User: ")[2]


class JudgingOllama(FakeOllama):
    """`believe` sets the chance of yes. Otherwise it gets the probes right, and says no."""

    def __init__(self):
        super().__init__()
        self.beliefs = []
        self.blind_to = set()
        self.add("local:8b")
        self.add("small:2b", "1.7B")
        for name in ("local:8b", "small:2b"):
            self.models[name]["model_info"]["general.parameter_count"] = 1

    def believe(self, kind, *parts, chance=0.99):
        self.beliefs += [(kind, part, chance) for part in parts or [""]]
        if kind == "writes":
            self.opine("reads", *parts, reply="no" if chance > 0.5 else "yes")

    @property
    def steps(self):
        return [chat for chat in self.chats if not judged(chat)]

    @property
    def questions(self):
        """What the checks asked, without the probes."""
        asked = filter(None, map(judged, self.chats))
        return [(kind, text) for kind, text in asked if not self._probe(kind, text)]

    def _probe(self, kind, text):
        sides = KINDS[kind].get("probes", {}).items()
        return next((side for side, probes in sides if text in probes), None)

    def next_reply(self, http):
        if not (question := judged(http.body)):
            return super().next_reply(http)
        kind, text = question
        if kind == "choice":
            lines = last(http.body, "user").splitlines()
            named = (
                line[0]
                for of, part, _ in self.beliefs
                for line in lines
                if of == kind and f") {part}" in line
            )
            return Say(letter := next(named, "?"), odds={letter: 0.9})
        beliefs = (c for of, part, c in reversed(self.beliefs) if of == kind and part in text)
        chance = {"yes": 0.99, "no": 0.01}.get(self._probe(kind, text)) or next(beliefs, 0.01)
        chance = 0.5 if kind in self.blind_to else chance
        odds = {KINDS[kind]["yes"]: chance, KINDS[kind]["no"]: 1 - chance}
        return Say(max(odds, key=odds.get), odds=odds)
