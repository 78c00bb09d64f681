#!/usr/bin/env python3
"""Runs the test programs and examples of a pack. It needs no compiler."""

from __future__ import annotations

import argparse
import ctypes
import enum
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

LIST = "list.tsv"
BACKENDS = ["cuda", "cpu", "vulkan", "webgpu"]
SKIP_STATUS = 77
TIMEOUT = 120.0
# These use up a device's memory on purpose, which would starve whatever ran beside them.
GREEDY = {"test/host/streams"}


class Verdict(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    reason: str = ""
    output: str = ""


@dataclass(frozen=True)
class Run:
    """One line of the list that cmake/Programs.cmake writes."""

    program: str
    kind: str  # A back end.
    why_not_built: str

    def __str__(self) -> str:
        return f"{self.program}:{self.kind}"


def read_list(folder: Path) -> list[Run]:
    return [Run(*line.split("\t")) for line in (folder / LIST).read_text().splitlines()]


def summary(verdicts: Iterable[Verdict]) -> str:
    counts = Counter(verdicts)
    return ", ".join(f"{counts[verdict]} {verdict.value}" for verdict in Verdict)


@functools.cache
def has_gpu() -> bool:
    """Asks NVIDIA's driver and not our runtime, whose faults must not turn into skipped tests."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


@functools.cache
def has_vulkan_driver() -> bool:
    try:
        loader = ctypes.CDLL("libvulkan.so.1")
    except OSError:
        return False
    request = (ctypes.c_uint64 * 8)(1)  # A VkInstanceCreateInfo that asks for nothing.
    instance, count = ctypes.c_void_p(), ctypes.c_uint32()
    if loader.vkCreateInstance(request, None, ctypes.byref(instance)) != 0:
        return False
    return loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), None) == 0 and count.value > 0


@dataclass(frozen=True)
class Portable:
    """The libraries for Vulkan and WebGPU that a build has of its own, if any."""

    prefix: Path | None

    @staticmethod
    def of(folder: Path) -> Portable:
        note = folder / "portable.txt"
        return Portable(Path(note.read_text()) if note.exists() and note.read_text() else None)

    def has(self, name: str) -> bool:
        return self.prefix is not None and (self.prefix / name).exists()

    def why_not(self, backend: str) -> str:
        if not self.has("lib/libvulkan_lvp.so") and not has_vulkan_driver():
            return "no Vulkan driver"
        if backend == "webgpu" and not self.has("lib/libwgpu_native.so"):
            try:
                ctypes.CDLL("libwgpu_native.so")
            except OSError:
                return "no wgpu-native"
        return ""

    def validation(self) -> dict[str, str]:
        """The environment that turns on Vulkan's validation layer, which needs a newer C++ library."""
        if not self.has("lib/libVkLayer_khronos_validation.so"):
            return {}
        libraries = filter(None, [f"{self.prefix}/lib", os.environ.get("LD_LIBRARY_PATH")])
        return {
            "LD_LIBRARY_PATH": os.pathsep.join(libraries),
            "VK_LAYER_PATH": f"{self.prefix}/share/vulkan/explicit_layer.d",
            "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
            "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
            "VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING": "false",
        }


def judge(status: int, output: str) -> Result:
    if status == SKIP_STATUS and (skipped := re.search(r"^SKIPPED: (.*)", output, re.MULTILINE)):
        return Result(Verdict.SKIPPED, skipped[1], output)
    if status != 0:
        return Result(Verdict.FAILED, f"signal {-status}" if status < 0 else f"exit status {status}", output)
    if "Validation Error" in output:
        return Result(Verdict.FAILED, "Vulkan's validation layer found an error", output)
    if not re.search(r"^PASSED", output, re.MULTILINE):
        return Result(Verdict.FAILED, "it did not print PASSED", output)
    return Result(Verdict.PASSED, "", output)


def execute(folder: Path, run: Run, timeout: float = TIMEOUT, wrapper: Sequence[str] = ()) -> Result:
    backend = run.kind
    if run.why_not_built:
        return Result(Verdict.SKIPPED, run.why_not_built)
    if backend == "cuda" and not has_gpu():
        return Result(Verdict.SKIPPED, "no GPU")
    portable = Portable.of(folder)
    if backend in ("vulkan", "webgpu") and (reason := portable.why_not(backend)):
        return Result(Verdict.SKIPPED, reason)
    # In a folder of its own, since a program may write files and runs on two back ends at once.
    with tempfile.TemporaryDirectory() as scratch:
        try:
            process = subprocess.Popen(
                [*wrapper, str(folder / run.program)],
                cwd=scratch,
                env={**os.environ, "OX_BACKEND": backend, **(portable.validation() if backend == "vulkan" else {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            return Result(Verdict.FAILED, str(error))
        try:
            output = process.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Result(Verdict.FAILED, f"still running after {timeout:g} s", process.communicate()[0])
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return judge(process.returncode, output)


def sanitizer(tool: str) -> list[str]:
    program = shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")
    if not program:
        sys.exit("error: compute-sanitizer is not on PATH")
    # Tests make calls fail on purpose, such as an allocation that is too large.
    return [program, "--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only names that match this regular expression")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--backend", choices=[*BACKENDS, "all"], default="cuda", help="default: cuda")
    mode.add_argument("--sanitize", choices=["memcheck", "racecheck", "synccheck", "initcheck"])
    parser.add_argument("--timeout", type=float, default=TIMEOUT, help="seconds for each program")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    parser.add_argument("-v", "--verbose", action="store_true", help="show all output")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    folder = Path(__file__).resolve().parent
    kinds = BACKENDS if options.backend == "all" else [options.backend]
    runs = [run for run in read_list(folder) if run.kind in kinds and re.search(options.pattern, str(run))]
    if not runs:
        sys.exit(f"error: no program matches '{options.pattern}'")
    wrapper = sanitizer(options.sanitize) if options.sanitize else []

    def finish(run: Run) -> tuple[Run, Result]:
        return run, execute(folder, run, options.timeout, wrapper)

    greedy = [run for run in runs if run.program.split(".")[0] in GREEDY and run.kind != "cpu"]
    results = []
    with ThreadPoolExecutor(options.jobs) as pool:
        # The second half starts only once all results of the first have been taken.
        for run, result in chain(pool.map(finish, [run for run in runs if run not in greedy]), map(finish, greedy)):
            results.append(result)
            lines = result.output.splitlines()
            if options.verbose:
                print(f"{result.verdict.name} {run} {result.reason}", *lines, sep="\n  ", flush=True)
            elif result.verdict is Verdict.FAILED:
                print(f"FAILED {run}: {result.reason}", *lines[:12], sep="\n  ", flush=True)
    for reason, count in Counter(result.reason for result in results if result.verdict is Verdict.SKIPPED).items():
        print(f"{count} skipped: {reason}")
    verdicts = [result.verdict for result in results]
    print(summary(verdicts))
    return 0 if Verdict.PASSED in verdicts and Verdict.FAILED not in verdicts else 1


if __name__ == "__main__":
    sys.exit(main())
