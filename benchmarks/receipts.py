"""The precision and recall of `reply.unsupported`, on the real answers in results/.

receipt_labels.json names the runs, and lists each answer's values that came from neither a tool nor
the question. The labels are a model's.
"""

import json
import statistics
import time
from pathlib import Path

import bfcl
import report
import suite
from surestep.core.text import as_text
from surestep.evals.running import Journal
from surestep.evidence.receipts import check

LABELS = json.loads(Path(__file__).with_name("receipt_labels.json").read_text())


def main() -> None:
    tasks = [
        *suite.tasks(suite.TUNING + suite.HELD_OUT),
        *(c.task for c in bfcl.load(report.CACHE)),
    ]
    # A follow-up's earlier results are not kept, so its values cannot be judged.
    questions = {task.id: task.question for task in tasks if not task.earlier}
    seen, times = set(), []
    found = wrong = missed = values = 0
    for run, labels in LABELS.items():
        for key, attempt in Journal(report.RESULTS / f"{run}.jsonl").attempts.items():
            answer, wanted = attempt.answer, set(labels.get(key, ()))
            if not all(value in answer for value in wanted):
                raise SystemExit(f"{run} has been measured again, so it needs new labels.")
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
