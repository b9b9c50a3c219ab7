"""How long a question to a CSV of a million rows takes, apart from the model."""

import os
import tempfile
import time
from pathlib import Path

import duckdb

from surestep import ScriptedLLM, build_agent
from surestep_tools import table_tools

ROWS = """
    SELECT 'INV-' || n AS ref, 'Client ' || md5((n % 5000)::VARCHAR)[:6] AS client,
        ['Paid', 'Open', 'Void'][n % 3 + 1] AS state, DATE '2026-01-01' + (n % 365)::INT AS sent,
        n % 997 / 4 AS amount, 'Parcel ' || md5(n::VARCHAR)[:10] AS note
    FROM range(1000000) AS numbers(n)
"""
QUESTIONS = {
    "Who has what open from May?": "SELECT client, sum(amount) FROM bills WHERE state = 'open'"
    " AND sent BETWEEN '2026-05-01' AND '2026-05-31' GROUP BY 1",
    "How much is INV-77123?": "SELECT amount FROM bills WHERE ref = 'inv-77123'",
    "How much is INV-9977123?": "SELECT amount FROM bills WHERE ref = 'INV-9977123'",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SURESTEP_HOME"], file = folder, Path(folder, "bills.csv")
        duckdb.sql(ROWS).write_csv(str(file))
        started = time.perf_counter()
        tools = table_tools(file)
        print(f"loading: {time.perf_counter() - started:.1f} s")
        for question, sql in QUESTIONS.items():
            llm = ScriptedLLM(f'Action: ask_tables("{question}")', sql, "Answer: Done.")
            [call] = build_agent(tools, llm).chat(question).calls
            print(f"{call.seconds:.2f} s: {call.error or call.working[0]}")


if __name__ == "__main__":
    main()
