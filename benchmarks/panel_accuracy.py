"""A panel of real local models beside each of its members, on 20 model-labelled questions.

Each result is appended to results/panel.jsonl, so an interrupted run carries on.
"""

import json
from collections import Counter
from pathlib import Path

from surestep import PanelResult, build_panel
from surestep.evals.scoring import holds

HERE = Path(__file__).parent
LOG = HERE / "results/panel.jsonl"
QUESTIONS: dict[str, list[str]] = json.loads((HERE / "panel_questions.json").read_text())
MEMBERS = {
    f"SmolLM2-{size}": f"hf:HuggingFaceTB/SmolLM2-{size}-Instruct"
    for size in ("1.7B", "360M", "135M")
}


def results() -> list[PanelResult]:
    lines = LOG.read_text().splitlines() if LOG.exists() else []
    done = [PanelResult.model_validate_json(line) for line in lines]
    if left := [q for q in QUESTIONS if all(result.question != q for result in done)]:
        panel = build_panel(MEMBERS, instructions="Answer in one short sentence.", timeout=None)
        for question in left:
            done.append(panel.conversation().ask(question))
            with LOG.open("a") as file:
                print(done[-1].model_dump_json(exclude_defaults=True), file=file)
    return done


def main() -> None:
    counts: Counter[str] = Counter()
    for result in results():
        values = QUESTIONS[result.question]
        right = {a.name: any(holds(a.text, value) for value in values) for a in result.answers}
        # A tie goes to the position that is listed first.
        largest = max(result.positions, key=lambda position: len(position.members))
        counts.update({name: int(ok) for name, ok in right.items()})
        counts["the largest position"] += any(holds(largest.claim, value) for value in values)
        counts["the summary"] += any(holds(result.summary, value) for value in values)
        counts["any member"] += any(right.values())
        if len(set(right.values())) > 1:
            counts["split questions"] += 1
            counts["split questions called agreed"] += bool(result.agreed)
    for name, count in counts.items():
        print(f"{name}: {count}/{len(QUESTIONS)}")


if __name__ == "__main__":
    main()
