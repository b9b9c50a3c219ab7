"""Where the benchmarks keep their files."""

import os
from pathlib import Path

HERE = Path(__file__).parent
CACHE = HERE / ".cache"
RESULTS = HERE / "results"
MODELS = Path(os.environ.get("SURESTEP_BENCH_MODELS") or CACHE / "models").expanduser().absolute()
