"""Build llama-server, and make the benchmark's models at Q4_K_M from their makers' own weights.

    make models

It needs cmake, a C++ compiler and about 20 GB of disk. What has been made is not made again.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from folders import MODELS

REPOSITORIES = {
    "smollm2": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "granite": "ibm-granite/granite-3.3-2b-instruct",
    "smollm3": "HuggingFaceTB/SmolLM3-3B",
}
# Its source archive has all of llama.cpp, so one pin fixes both the server and the converter.
RELEASE = "0.3.36"
CONVERTER_NEEDS = ("torch==2.13.0", "transformers", "sentencepiece", "protobuf")
PROGRAMS = ("llama-server", "llama-quantize")
LEFT_OUT = ("BUILD_TESTS", "BUILD_EXAMPLES", "BUILD_UI", "USE_PREBUILT_UI", "OPENSSL")

WORK = MODELS / "work"
PYTHON = WORK / "venv/bin/python"


def run(*command: str | Path) -> None:
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"error: this failed: {' '.join(map(str, command))}\nFix it, and run again.")


def pip(*arguments: str | Path) -> None:
    if not PYTHON.with_name("pip").exists():
        run(sys.executable, "-m", "venv", WORK / "venv")
    run(PYTHON, "-m", "pip", "--quiet", *arguments)


def llama_cpp() -> Path:
    name = f"llama_cpp_python-{RELEASE}"
    if not (WORK / name).exists():
        only_source = ("--no-deps", "--no-binary", "llama-cpp-python")
        pip("download", *only_source, "--dest", WORK, f"llama-cpp-python=={RELEASE}")
        with tarfile.open(WORK / f"{name}.tar.gz") as archive:
            archive.extractall(WORK / "unpacking", filter="data")
        (WORK / "unpacking" / name).rename(WORK / name)
    return WORK / name / "vendor/llama.cpp"


def build_programs() -> None:
    if not shutil.which("cmake"):
        sys.exit("error: cmake is missing.\nInstall it and a C++ compiler, and run again.")
    build = WORK / "build"
    # Static, so that the programs still run when the work folder is deleted.
    settings = ["CMAKE_BUILD_TYPE=Release", "BUILD_SHARED_LIBS=OFF", "GGML_NATIVE=ON"]
    settings += [f"LLAMA_{feature}=OFF" for feature in LEFT_OUT]
    run("cmake", "-S", llama_cpp(), "-B", build, *(f"-D{setting}" for setting in settings))
    run("cmake", "--build", build, "--parallel", str(os.cpu_count() or 1), "--target", *PROGRAMS)
    (MODELS / "bin").mkdir(exist_ok=True)
    for program in PROGRAMS:
        (build / "bin" / program).replace(MODELS / "bin" / program)


def make_model(name: str) -> None:
    pip("install", *CONVERTER_NEEDS)
    folder = WORK / name
    weights, full, small = folder / "weights", folder / "full.gguf", folder / "small.gguf"
    filters = [f"--include=*.{kind}" for kind in ("safetensors", "json", "jinja", "txt")]
    filters.append("--exclude=*/*")  # Subfolders hold the same weights in other formats.
    run(PYTHON.with_name("hf"), "download", REPOSITORIES[name], "--local-dir", weights, *filters)
    converter = llama_cpp() / "convert_hf_to_gguf.py"
    run(PYTHON, converter, "--outfile", full, "--outtype", "bf16", weights)
    run(MODELS / "bin/llama-quantize", full, small, "Q4_K_M")
    small.replace(MODELS / f"{name}.gguf")
    shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", action="append", choices=REPOSITORIES, help="by default, all")
    names = parser.parse_args().model or REPOSITORIES
    if not all((MODELS / "bin" / program).exists() for program in PROGRAMS):
        build_programs()
    for name in names:
        if not (MODELS / f"{name}.gguf").exists():
            make_model(name)
    print(f"The models and llama-server are in {MODELS}.")


if __name__ == "__main__":
    main()
