"""The precision and recall of `reply.unsupported`, on the real answers in receipt_answers/.

They were recorded on the simple suite and on BFCL's non-live questions. labels.json names the runs,
and lists each answer's values that came from neither a tool nor the question. It is model-labelled.
"""

import json
import statistics
import time
from pathlib import Path

import suite
from bfcl import wheel
from surestep.evals.running import Journal
from surestep.sources.receipts import check
from surestep.text.formatting import as_text

ANSWERS = Path(__file__).with_name("receipt_answers")
LABELS = json.loads((ANSWERS / "labels.json").read_text())
BFCL = ("simple_python", "multiple", "parallel", "irrelevance")


def main() -> None:
    tasks = suite.tasks(suite.TUNING + suite.HELD_OUT)
    # A follow-up's earlier results are not kept, so its values cannot be judged.
    questions = {task.id: task.question for task in tasks if not task.earlier}
    for category in BFCL:
        questions |= {r["id"]: r["question"][0][-1]["content"] for r in wheel.questions(category)}
    seen, times = set(), []
    found = wrong = missed = values = 0
    for run, labels in LABELS.items():
        for key, attempt in Journal(ANSWERS / f"{run}.jsonl").attempts.items():
            answer, wanted = attempt.answer, set(labels.get(key, ()))
            if key not in questions or not attempt.calls or (questions[key], answer) in seen:
                continue
            seen.add((questions[key], answer))
            calls = [
                call.model_copy(
                    update={"observation": call.observation or call.error or as_text(call.result)}
                )
                for call in attempt.calls
            ]
            started = time.perf_counter()
            receipts, flagged = check(answer, questions[key], calls)
            times.append(1000 * (time.perf_counter() - started))
            values += len({receipt.value for receipt in receipts}) + len(flagged)
            found += len(wanted & {*flagged})
            wrong += len({*flagged} - wanted)
            missed += len(wanted - {*flagged})
            if wanted != {*flagged}:
                print(f"{run} {key}: labelled {sorted(wanted)}, flagged {flagged}")
    print(f"{len(seen)} answers with {values} values")
    print(f"precision {found}/{found + wrong}, recall {found}/{found + missed}")
    print(f"time: median {statistics.median(times):.2f} ms, longest {max(times):.1f} ms")


if __name__ == "__main__":
    main()
