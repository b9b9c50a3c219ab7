"""How long a large OpenAPI spec takes to load, and a search of 10,000 chunks to answer.

make bench SPECS="api.github.com.json ..."
"""

import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from surestep import ScriptedLLM, build_agent
from surestep_tools import document_tools, openapi_tools
from surestep_tools.documents.embedding import SentenceEmbedding

CHUNKS = 10_000
QUERIES = (
    "How many days of holiday do the staff get?",
    "访客停车位有多少个?",
    "word17 and word4000",
)


def specs(sources: list[str]) -> None:
    for source in sources:
        started = time.perf_counter()
        tools = openapi_tools(source, base_url="http://localhost")
        loaded = time.perf_counter()
        build_agent(tools, ScriptedLLM())
        times = f"{loaded - started:.2f} s, and {time.perf_counter() - loaded:.2f} s for the agent"
        print(f"{Path(source).name}: {len(tools)} operations in {times}")


def documents(folder: Path) -> None:
    rng = random.Random(0)  # noqa: S311
    words = [f"word{n}" for n in range(5000)] + ["the", "of", "staff", "days", "停车"] * 300
    texts = [" ".join(rng.choices(words, k=40)) for _ in range(CHUNKS)]
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text)
    # Embedding them all would take many minutes, and a search costs the same whatever they are.
    embed = SentenceEmbedding._get_text_embedding
    SentenceEmbedding._get_text_embedding = lambda *_: np.random.default_rng().random(384).tolist()
    document_tools(folder)
    SentenceEmbedding._get_text_embedding = embed
    started = time.perf_counter()
    (search,) = document_tools(folder)
    print(f"opening an index that is up to date: {time.perf_counter() - started:.1f} s")
    times = []
    for query in QUERIES * 10:
        started = time.perf_counter()
        search.fn(query)
        times.append(1000 * (time.perf_counter() - started))
    print(f"a search: median {statistics.median(times):.0f} ms, first {times[0]:.0f} ms")
    (few := folder / "few").mkdir()
    (few / "long.txt").write_text(". ".join(texts[:100]))
    started = time.perf_counter()
    document_tools(few)
    print(f"indexing 4,000 words with the real model: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    specs(sys.argv[1:])
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as files:
        os.environ["SURESTEP_HOME"] = home
        documents(Path(files))
