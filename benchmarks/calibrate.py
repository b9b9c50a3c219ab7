"""Ask a model every probe, and keep its scores in checks/calibrations.json.

python benchmarks/calibrate.py --model granite
"""

import argparse
import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import llama_server
import replies
from running import Runner
from surestep import build_agent
from surestep.checks import calibrations
from surestep.checks.judge import Judge, log_odds, text_of
from surestep.models.judgements import Judgements
from surestep.protocols import Completion, Guided, Prompt
from surestep.system.loops import run_blocking

_FILE = Path(calibrations.__file__).with_suffix(".json")
_TOKENS = 5


def measured(judge: Judge, ask: Callable[[Prompt], Completion]) -> dict[str, dict[str, object]]:
    """Each probe's score, and the odds of the first of each kind, by which the model is known."""
    found: dict[str, dict[str, object]] = {"odds": {}, "scores": {}}
    for kind, prompts in judge.all_probes(Guided()):
        for prompt in prompts:
            done = ask(prompt.model_copy(update={"max_tokens": 1, "odds_after": ""}))
            key = calibrations.digest(text_of(prompt))
            found["scores"][key] = round(log_odds(kind, done), 2)
            if prompt is prompts[0]:
                likeliest = sorted(done.odds.items(), key=lambda odds: -odds[1])[:_TOKENS]
                found["odds"][key] = {token: float(f"{p:.3g}") for token, p in likeliest}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", choices=llama_server.MODELS, required=True)
    parser.add_argument("--url", help="a llama-server that already runs the model")
    args = parser.parse_args()
    with ExitStack() as stack:
        url = args.url or stack.enter_context(llama_server.serving(args.model, 1))
        agent = build_agent([], Runner(args.model, url, cache=True).llm)
        replies.cap_and_keep(agent, args.model, reuse=True)
        judge = Judge(run_blocking(agent.model.facts()), True, Judgements(""), {})
        own = measured(judge, lambda p: run_blocking(agent.model.complete(p, lambda _: None)))
    known = calibrations.known() | {llama_server.MODELS[args.model]: own}
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in sorted(known.items()))
    _FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
