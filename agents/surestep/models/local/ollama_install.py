"""A private Ollama under SURESTEP_HOME, installed without root."""

import hashlib
import platform
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import zstandard
from filelock import FileLock

from surestep.errors import ServiceError, describe, writing
from surestep.models.local.downloads import DownloadError, download
from surestep.system.console import note, progress_bar
from surestep.system.home import home
from surestep.system.loops import run_blocking

# A fixed release, so that a download which resumes days later is still of the same file.
RELEASE = "https://github.com/ollama/ollama/releases/download/v0.32.15"
_ARCHIVES = {
    "Linux": "ollama-linux-{arch}.tar.zst",
    "Darwin": "ollama-darwin.tgz",
    "Windows": "ollama-windows-{arch}.zip",
}
CHANNEL = "conda-forge"
_CONDA_SPEC = "ollama >=0.24 cpu*"


def install() -> Path:
    """The private Ollama program, fetched if this is its first use."""
    folder = home("ollama")
    target, done = folder / "program", folder / "installed"
    with writing(folder), FileLock(folder / "install.lock"):
        if not (done.exists() and done.read_text() == RELEASE and _program(target)):
            # An earlier release stays until the new one is whole.
            shutil.rmtree(fresh := folder / "fresh", ignore_errors=True)
            try:
                _from_release(fresh)
            except DownloadError:
                if done.exists() and (earlier := _program(target)):
                    note(
                        "Ollama's own download cannot be reached. Using the one that is installed."
                    )
                    return earlier
                note("Ollama's own download cannot be reached. Using conda-forge's CPU build.")
                shutil.rmtree(target, ignore_errors=True)
                _from_conda_forge(target)
            else:
                shutil.rmtree(target, ignore_errors=True)
                fresh.rename(target)
            done.write_text(RELEASE)
    if program := _program(target):
        return program
    raise ServiceError("the Ollama download holds no program. Install it from https://ollama.com.")


def _program(folder: Path) -> Path | None:
    places = [folder / place for place in ("bin", "", "Library/bin")]
    found = (place / name for place in places for name in ("ollama", "ollama.exe"))
    return next((path for path in found if path.is_file()), None)


def _from_release(target: Path) -> None:
    arch = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "amd64"
    name = _ARCHIVES.get(platform.system(), _ARCHIVES["Linux"]).format(arch=arch)
    folder = home("downloads", RELEASE.rpartition("/")[2].replace(":", "-"))
    listed = download(f"{RELEASE}/sha256sum.txt", folder / "sha256sum.txt")
    digests = listed.read_text(errors="replace")
    listed.unlink()
    archive = download(f"{RELEASE}/{name}", folder / name)
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if not re.search(rf"(?m)^{digest} +\W*{re.escape(name)}\s*$", digests):
        archive.unlink()
        raise ServiceError(
            f"{name} does not have the digest that Ollama published, so it was not installed.\n"
            "Run this again, or install Ollama from https://ollama.com."
        )
    try:
        with progress_bar("Unpacking Ollama"):
            _unpack(archive, target)
    except (tarfile.TarError, zipfile.BadZipFile, zstandard.ZstdError) as error:
        archive.unlink()
        raise DownloadError(f"{name} is damaged ({describe(error)}).") from error
    archive.unlink()


def _unpack(archive: Path, target: Path) -> None:
    if archive.suffix == ".zip":
        shutil.unpack_archive(archive, target)
        return
    opener = zstandard.open if archive.suffix == ".zst" else open
    with opener(archive, "rb") as stream, tarfile.open(fileobj=stream, mode="r|*") as tar:
        # Debian 12's Python has no extraction filters.
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(target)  # noqa: S202


def _from_conda_forge(target: Path) -> None:
    import rattler

    cache = home("downloads", "conda")

    async def work() -> None:
        records = await rattler.solve(
            [CHANNEL],
            [_CONDA_SPEC],
            gateway=rattler.Gateway(cache_dir=cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, target, cache_dir=cache / "packages", show_progress=False)

    try:
        with progress_bar("Installing Ollama from conda-forge"):
            run_blocking(work())
    except Exception as error:
        raise ServiceError(
            "Ollama could not be installed from its own site or conda-forge "
            f"({describe(error)[:200]}).\n"
            "Check your network and disk, or install it from https://ollama.com and try again."
        ) from error
    shutil.rmtree(cache, ignore_errors=True)
