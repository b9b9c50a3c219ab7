"""Reading a file of questions."""

from pathlib import Path

from surestep.durable.runs import checked_id, checked_request
from surestep.errors import UsageError
from surestep.evals.task_files import LARGEST_FILE, has_header, read_rows
from surestep.system.files import read_text
from surestep_tools.common.sheets import WORKBOOKS

TABLES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", *WORKBOOKS)


def read_questions(path: Path) -> list[tuple[str, str | None]]:
    """Each question with its id, if it has one. A bad line is an error before any is submitted."""
    text = "" if path.suffix.lower() in TABLES else read_text(path, LARGEST_FILE)
    if path.suffix.lower() in TABLES or text.lstrip().startswith('{"') or has_header(text):
        rows = read_rows(path)
    else:
        lines = enumerate(text.replace("\x1a", "").split("\n"), 1)
        rows = [(number, {"question": line}) for number, line in lines if line.strip()]
    found: list[tuple[str, str | None]] = []
    taken: dict[str, str] = {}
    for line, row in rows:
        try:
            question, given = row.get("question"), row.get("id")
            if question is None:
                raise UsageError("it has no question. Add one.")
            question = checked_request(question, None).question.strip()
            run = None if given is None or not str(given).strip() else checked_id(given)
            if run and taken.setdefault(run, question) != question:
                raise UsageError(f'the id "{run}" is on another question too. Change one.')
        except UsageError as error:
            raise UsageError(f"{path}, line {line}: {error}") from None
        found.append((question, run))
    if not found:
        raise UsageError(f"{path} holds no questions. Write one on each line.")
    return found
