"""Runs clang-tidy on the given files, in parallel: tidy.py CLANG_TIDY BUILD FILE...

Files with the same flags and settings are checked together first. Those that draw a finding there, be it only a
clash of names, are checked again alone, and that verdict counts.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tidy_batch import Batch, can_join, own_headers

ROOT = Path(__file__).resolve().parents[2]
FINDING = re.compile(r"^(?=\S.*: (?:fatal error|error|warning): |error: )", re.MULTILINE)
TOOLKIT_INCLUDE = re.compile(r"^#include <(cu\w+|nccl)\.h>", re.MULTILINE)
REFUSED_ON_PURPOSE = re.compile(r"-error(-re)?(@\S+)? .*\{\{|RUN: .*\bnot ")
USING_LIBRARY = re.compile(r"^using namespace (clang|llvm);", re.MULTILINE)
PACKAGES = {"Python.h": "python3", "mpi.h": "mpi-c"}
BATCH_NAME = "tidy-batch.cpp"
BATCH_SIZE = 32


@dataclass(frozen=True)
class Settings:
    """What the files of a batch have in common."""

    flags: tuple[str, ...]
    folder: Path  # Of the nearest .clang-tidy.
    is_program: bool  # Or else a part of a target of CMake's.
    # What brings in names that may clash: a program's own headers, or else Clang's or LLVM's namespace.
    scopes: frozenset[str]


def toolkit_headers(build: Path) -> Path | None:
    root = re.search(r"^OX_CUDA:PATH=(/.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    return Path(root[1]) / "include" if root else None


def cmake_flags(build: Path) -> dict[Path, list[str]]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = words[1 : words.index("-o")]
    return flags


def kernel_flags(build: Path, source: Path) -> list[str]:
    """For what oxcc builds, and CMake so knows no command for. Without the plugin it is ordinary C++."""
    flags = ["-std=c++20", f"-I{ROOT}/runtime/include", f"-I{ROOT}/test/programs"]
    if headers := toolkit_headers(build):
        flags += ["-isystem", str(headers)]
    text = source.read_text()
    for header, package in PACKAGES.items():
        if f"#include <{header}>" in text:
            folders = subprocess.check_output(["pkg-config", "--cflags-only-I", package], text=True)
            flags += folders.replace("-I/", "-isystem/").split()
    for flag, base, folder in dict.fromkeys(re.findall(r" (-I|-isystem) ?%(S|root)(\S*)", text)):
        flags += [flag, f"{source.parent if base == 'S' else ROOT}{folder}"]
    for line in re.findall(r"^// FLAGS: (.*)", text, re.MULTILINE):
        flags += [flag for flag in shlex.split(line) if flag.startswith(("-D", "-std="))]
    return flags


def plan(build: Path, sources: Sequence[Path]) -> list[tuple[Settings, list[Path]]]:
    known = cmake_flags(build)
    groups = defaultdict(list)
    batches = []
    for source in sources:
        folder = next(parent for parent in source.parents if (parent / ".clang-tidy").exists())
        text = source.read_text()
        flags = known.get(source) or kernel_flags(build, source)
        scopes = USING_LIBRARY.findall(text) if source in known else own_headers(source, text).values()
        settings = Settings(tuple(flags), folder, source not in known, frozenset(scopes))
        # The toolkit's headers define many macros.
        if can_join(text) and not TOOLKIT_INCLUDE.search(text):
            groups[settings].append(source)
        else:
            batches.append((settings, [source]))
    for settings, group in groups.items():
        batches += [(settings, group[first : first + BATCH_SIZE]) for first in range(0, len(group), BATCH_SIZE)]
    return sorted(batches, key=lambda batch: -len(batch[1]))


def run(tidy: str, source: Path, settings: Settings) -> list[str]:
    command = [tidy, "--quiet", str(source), "--", *settings.flags, "-ferror-limit=0"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    found = [text for text in FINDING.split(done.stdout) if text.strip()]
    if done.returncode != 0 and not found or done.returncode < 0:
        return [f"{source}: clang-tidy ended with status {done.returncode}\n{done.stderr}"]
    return found


def run_batch(tidy: str, batch: Batch, settings: Settings) -> list[str]:
    """Below copies of its settings. A virtual file would not do, since the naming rules go by the real path."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, *settings.folder.parts[1:], BATCH_NAME)
        source.parent.mkdir(parents=True)
        source.write_text(batch.text)
        for original, copy in zip([settings.folder, *settings.folder.parents], source.parents):
            if (original / ".clang-tidy").exists():
                shutil.copy(original / ".clang-tidy", copy)
        return run(tidy, source, settings)


def is_expected(finding: str, source: Path) -> bool:
    """A lit test of a diagnostic need not compile: lit checks the compiler's messages, and we the rest."""
    is_refusal = "[clang-diagnostic-" in finding and "file not found" not in finding
    return is_refusal and bool(REFUSED_ON_PURPOSE.search(source.read_text()))


def findings(tidy: str, settings: Settings, sources: Sequence[Path]) -> list[str]:
    if len(sources) == 1:
        return [text for text in run(tidy, sources[0], settings) if not is_expected(text, sources[0])]
    batch = Batch(sources, isolate=settings.is_program)
    found, suspects = [], set()
    for text in run_batch(tidy, batch, settings):
        lines = re.findall(rf"{re.escape(BATCH_NAME)}:(\d+):", text)
        blamed = next(filter(None, (batch.source_at(int(line)) for line in lines)), None)
        if "file not found" in text or not blamed and ("[clang-diagnostic-" in text or BATCH_NAME in text):
            # The batch as a whole is broken, and may not have been read to its end.
            half = len(sources) // 2
            return findings(tidy, settings, sources[:half]) + findings(tidy, settings, sources[half:])
        if not blamed:
            found.append(text)
        elif not is_expected(text, blamed):
            suspects.add(blamed)
    return found + [text for source in sorted(suspects) for text in findings(tidy, settings, [source])]


def main() -> int:
    tidy, build = sys.argv[1], Path(sys.argv[2]).resolve()
    # Headers are checked through the files that include them.
    sources = [Path(name).resolve() for name in sys.argv[3:] if name.endswith(".cpp")]
    if not toolkit_headers(build):
        for source in [source for source in sources if TOOLKIT_INCLUDE.search(source.read_text())]:
            print(f"clang-tidy: skipping {source}, which needs the CUDA Toolkit")
            sources.remove(source)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda batch: findings(tidy, *batch), plan(build, sources))
        unique = sorted({text for found in results for text in found})
    print(*unique, f"clang-tidy: {len(unique)} findings in {len(sources)} files", sep="")
    return 1 if unique else 0


if __name__ == "__main__":
    sys.exit(main())
