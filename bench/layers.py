"""The shipped Tile kernels against Triton, cuDNN and cuTile, all on PyTorch's tensors and stream.

A kernel with several settings runs with the fastest. cuTile's cubins lie in the folder `cutile` beside our library;
cutile_kernels.py makes them.
"""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import math
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

Launch = Callable[[], object]
Settings = dict[str, Launch]

if not importlib.util.find_spec("torch"):
    harness.skip("layers", "no PyTorch")
    sys.exit()

import torch  # noqa: E402

LIBRARY = harness.our_library()


def stream() -> ctypes.c_void_p:
    return ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)


def ours(name: str, tensors: Sequence[Any], *sizes: int) -> Launch:
    function = getattr(LIBRARY, name)
    function.restype = ctypes.c_bool
    arguments = [stream(), *(ctypes.c_void_p(each.data_ptr()) for each in tensors), *map(ctypes.c_size_t, sizes)]
    return lambda: function(*arguments) or sys.exit(f"our {name} was not launched")


def ours_tuned(name: str, tensors: Sequence[Any], *sizes: int) -> Launch:
    settings = {str(size): ours(name, tensors, *sizes, size) for size in (1, 2)}
    return settings[fastest(settings)]


def random(*shape: int, dtype: Any = torch.bfloat16) -> Any:
    return torch.empty(shape, dtype=dtype, device="cuda").uniform_(-1, 1)


@dataclass
class Problem:
    name: str
    title: str
    work: float
    unit: str
    ours: Launch
    output: Any
    part: Any  # The subscript of the elements that are compared with `wanted`
    wanted: Any
    slack: float = 0

    def verify(self) -> bool:
        close = torch.allclose(self.output[self.part].float(), self.wanted, rtol=1 / 128, atol=self.slack)
        return bool(close and not self.output.isnan().any())

    def against(self, peer: str, target: float, find: Callable[[], Settings | str]) -> None:
        """`find` gives the peer's settings, or the reason why there are none."""
        name = f"layers/{self.name}/{peer.lower()}"
        if not harness.wanted(name):
            return
        settings = find()
        if isinstance(settings, str):
            return harness.skip(name, settings)
        setting = fastest(settings)
        harness.compare(
            name,
            self.title,
            work=self.work,
            unit=self.unit,
            target=target,
            ours=("oxcc", self.ours),
            peer=(f"{peer}, {setting}", settings[setting]),
            spoil=lambda: self.output.fill_(math.nan),
            verify=self.verify,
        )


def fastest(settings: Settings) -> str:
    """Each in turn is timed against the best so far."""
    best, *others = settings
    for other in others:
        both = [(setting, settings[setting]) for setting in (best, other)]
        old, new = (sorted(seconds)[len(seconds) // 2] for seconds in harness.time_in_turns(both, 9, 2))
        best = other if new < old else best
    return best


def triton(kernel: str, *tensors: Any) -> Settings | str:
    if not importlib.util.find_spec("triton"):
        return "no Triton"
    import triton_kernels

    return triton_kernels.launches(getattr(triton_kernels, kernel), *tensors)


@functools.cache
def cutile_folder() -> Path | str:
    folder = Path(LIBRARY._name).parent / "cutile"
    if torch.cuda.get_device_capability() != (9, 0):
        return "the cuTile kernels are compiled for sm_90"
    if not folder.exists():
        script = Path(__file__).with_name("cutile_kernels.py")
        done = subprocess.run([sys.executable, script, folder], stderr=subprocess.PIPE, text=True)
        if done.returncode != 0:
            return f"no cuTile: {done.stderr.splitlines()[-1]}"
    return folder


def cutile(kernel: str, tensors: Sequence[Any], grids: Callable[..., list[tuple[int, int]]]) -> Settings | str:
    """`grids` takes a cubin's constants. The driver knows a cuTile kernel's block, so a launch gives 1 for it."""
    folder = cutile_folder()
    if isinstance(folder, str):
        return folder
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if code := getattr(driver, name)(*arguments):
            sys.exit(f"{name} failed for cuTile's {kernel} with the code {code}")

    values: list[Any] = []
    for each in tensors:
        values += [ctypes.c_void_p(each.data_ptr()), *map(ctypes.c_int32, [*each.shape, *each.stride()])]
    addresses = (ctypes.POINTER(ctypes.c_char) * len(values))(
        *(ctypes.cast(ctypes.pointer(value), ctypes.POINTER(ctypes.c_char)) for value in values)
    )
    settings: Settings = {}
    for cubin in sorted(folder.glob(f"{kernel} *.cubin")):
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        call("cuModuleLoadData", ctypes.byref(module), cubin.read_bytes())
        call("cuModuleGetFunction", ctypes.byref(function), module, kernel.encode())
        _, constants, *hints = cubin.stem.split()
        for x, y in grids(*map(int, constants.split("x"))):
            settings[", ".join([f"sizes {constants}", *hints, f"{x * y:,} blocks"])] = functools.partial(
                call, "cuLaunchKernel", function, x, y, 1, 1, 1, 1, 0, stream(), addresses, None
            )
    return settings or f"there is no cubin for {kernel} in {folder}"


def add() -> None:
    n = 2**28
    z, x, y = tensors = [random(n, dtype=torch.float32) for _ in range(3)]
    part = slice(n % 4099 - 1, None, 4099)
    problem = Problem(
        "add", "Tile add, 2^28 floats", 12e-9 * n, "GB/s", ours_tuned("add", tensors, n), z, part, x[part] + y[part]
    )
    problem.against("cuTile", 1, lambda: cutile("add", tensors, lambda length: [(n // length, 1)]))


def along_rows(name: str, title: str, reference: Callable[..., Any], *more: Any) -> tuple[Problem, list[Any]]:
    tensors = [random(65536, 4096), random(65536, 4096), *more]
    y, x, part = *tensors[:2], slice(None, None, 255)
    wanted = reference(x[part].float(), *more)
    launch = ours_tuned(name, tensors, *y.shape)
    return Problem(name, f"Tile {title}, 65536 x 4096 bf16", 4e-9 * y.numel(), "GB/s", launch, y, part, wanted), tensors


def softmax() -> None:
    problem, tensors = along_rows("softmax", "softmax", lambda x: x.softmax(1))
    problem.against("Triton", 0.99, lambda: triton("softmax_rows", *tensors))
    height = len(problem.output)
    problem.against("cuTile", 1, lambda: cutile("softmax", tensors, lambda rows, *_: [(height // rows, 1)]))


def rms_norm() -> None:
    def reference(x: Any, weight: Any) -> Any:
        return x * (x.square().mean(1, keepdim=True) + 1e-6).rsqrt() * weight

    problem, tensors = along_rows("rms_norm", "RMS norm", reference, random(4096))
    problem.against("Triton", 0.99, lambda: triton("norm_rows", *tensors))


def gemm() -> None:
    n, part = 4096, slice(None, None, 63)
    c, a, b = tensors = [random(n, n) for _ in range(3)]
    launch, wanted = ours("gemm", tensors, n, n, n), a[part].float() @ b.float()
    problem = Problem("gemm", "Tile GEMM, bf16, 4096^3", 2e-12 * n**3, "TFLOP/s", launch, c, part, wanted, 0.01)
    multiprocessors = torch.cuda.get_device_properties(0).multi_processor_count

    def grids(height: int, width: int, _: int) -> list[tuple[int, int]]:
        return [(n * n // (height * width), 1), (multiprocessors * 128 * 256 // (height * width), 1)]

    problem.against("cuTile", 1, lambda: cutile("gemm", tensors, grids))


def attend(causal: bool) -> None:
    from torch.nn.attention import SDPBackend, sdpa_kernel

    batch, heads, length, depth = shape = 4, 16, 4096, 128
    o, q, k, v = tensors = [random(*shape) * scale for scale in (1, 2, 2, 1)]
    rows = torch.arange(0, length, 195, device="cuda")
    scores = q[:, :, rows].float() @ k.float().mT / math.sqrt(depth)
    if causal:
        scores.masked_fill_(rows[:, None] < torch.arange(length, device="cuda"), -math.inf)
    problem = Problem(
        "attention/causal" if causal else "attention/full",
        f"Tile attention, bf16, 4 x 16 x 4096 x 128{', causal' if causal else ''}",
        4e-12 * o.numel() * length / (2 if causal else 1),
        "TFLOP/s",
        ours("attention", tensors, batch, heads, length, causal),
        o,
        (..., rows, slice(None)),
        scores.softmax(-1) @ v.float(),
        0.002,
    )
    launch = problem.ours

    def cudnn() -> None:
        # PyTorch makes its own output, which is checked in place of ours until ours runs again.
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            problem.output = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

    def ours_again() -> None:
        problem.output = o
        launch()

    def grids(height: int, _: int, masks: int) -> list[tuple[int, int]]:
        return [(length // height, batch * heads)] if masks == causal else []

    problem.against("cuTile", 1, lambda: cutile("attention", [each.flatten(0, 1) for each in tensors], grids))
    problem.ours = ours_again
    major, minor = divmod((torch.backends.cudnn.version() or 0) // 100, 100)
    problem.against("cuDNN", 0.92, lambda: {f"version {major}.{minor}": cudnn})


def attention() -> None:
    for causal in (False, True):
        attend(causal)


def main() -> None:
    torch.cuda.set_stream(torch.cuda.Stream())
    for row in (add, softmax, rms_norm, gemm, attention):
        if harness.wanted(f"layers/{row.__name__}"):
            row()


main()
