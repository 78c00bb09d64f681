"""Random values, conditions and indices for the kernels of generate.py."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace
from enum import IntEnum

# A width of 0 leaves the block to the launch.
BLOCKS = [(64, 1), (64, 1), (64, 1), (128, 1), (32, 1), (48, 1), (100, 1), (8, 8), (16, 4), (10, 5), (0, 1)]
SLIP = 0.1


class Together(IntEnum):
    """Which threads agree on a value, or reach a statement together."""

    NONE = 0
    WARP = 1
    BLOCK = 2


@dataclass(frozen=True)
class Scope:
    together: Together = Together.BLOCK
    depth: int = 0
    counters: tuple[str, ...] = ()  # Of the enclosing loops, if the whole block has the same value.
    in_loop: bool = False

    def inside(self, together: Together) -> Scope:
        return replace(self, together=min(together, self.together), depth=self.depth + 1)


@dataclass(frozen=True)
class Share:
    """A thread that passes `guard` takes the `width` elements from `width * slot` on. A slot is below 256."""

    slot: str
    guard: str = ""
    width: int = 1


class Expressions:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.width, self.height = rng.choice(BLOCKS)
        self.size = str(self.width * self.height) if self.width else "threads"

    def one(self, *choices: object) -> str:
        return str(self.rng.choice(choices))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def uniform(self, scope: Scope) -> str:
        """An unsigned value that is the same in the whole block, unless `u` has been spoilt."""
        if scope.counters and self.chance(0.6):
            return self.one(*scope.counters)
        return self.one("n", "n", "m", "m", "u", "u", "ox::block::id_x()", "in[0]", "in[block % 1024]")

    def varying(self) -> str:
        return self.one("t", "t", "t", "lane", "in[t]", "in[g % 1024]", "(t + m)", "(t / 2)", "(t * n)")

    def value(self, scope: Scope, together: Together) -> str:
        if together == Together.BLOCK:
            return self.uniform(scope)
        if together == Together.NONE:
            return self.varying()
        votes = [f"ox::warp::ballot(({self.varying()} & 1) != 0)", f"ox::warp::shuffle({self.varying()}, 0)"]
        return self.one("warp", "warp", "(t >> 5)", "in[warp]", *(votes if scope.together >= together else []))

    def condition(self, scope: Scope, together: Together) -> str:
        if self.chance(0.12):
            return f"({self.condition(scope, together)} {self.one('&&', '||')} {self.condition(scope, together)})"
        if self.chance(0.25):
            return self.one(
                *{
                    Together.BLOCK: [f"t < {self.size}", f"t / {self.size} == 0", "g - t < n", "t + n > t"],
                    Together.WARP: ["t < 32", "t >= 32", "t < 32 * n", "(t & 32) == 0", "t - lane == 32"],
                    Together.NONE: [f"t < {self.size} - 1", "g < n", "t + m >= m", "t < 33", "t == n", "t <= 32"],
                }[together]
            )
        test = self.one("% 2 == 0", "% 2 == 1", "% 3 != 1", "== 1", "== 0", "!= 2", "> 2", "< 2", "< 16")
        return f"{self.value(scope, together)} {test}"

    def scrambled(self, scope: Scope) -> str:
        """A chain of operations on the thread's number, of which most are one to one."""
        text = "t"
        for _ in range(self.rng.randint(1, 3)):
            small, shift = self.one(1, 2, 3, 5, 7, 16, 31, 32, 33), self.one(1, 2, 3, 4, 5)
            keeping = [
                f"({text} + {small})",
                f"({text} - {small})",
                f"({text} ^ {small})",
                f"({text} * {self.one(2, 3, 5, 17, '0x9e3779b1U')})",
                f"({text} {self.one('+', '^', '-')} {self.uniform(scope)})",
                f"({text} ^ ({text} >> {shift}))",
                f"({text} + ({text} >> {shift}))",
                f"static_cast<{self.one('signed char', 'unsigned char', 'short', 'long', 'int')}>({text})",
                f"~{text}",
            ]
            losing = [
                f"({text} {self.one('/', '%', '|', '&')} {self.one(2, 3, 32, 47, 63, 64, 127)})",
                f"({text} {self.one('<<', '>>')} {self.one(1, 2, 3, 26, 27)})",
                f"({text} * {self.uniform(scope)})",
                f"std::{self.one('min', 'max')}<{self.one('int', 'unsigned')}>({text}, {self.one(0, 1, 62, 63)})",
            ]
            text = self.one(*(losing if self.chance(2 * SLIP) else keeping))
        return f"({text} & 255)" if self.chance(0.8) else f"(static_cast<unsigned>({text}) % {self.one(255, 129)})"

    def share(self, scope: Scope) -> Share:
        size, uniform = self.size, self.uniform(scope)
        width = self.rng.choice([1, 1, 1, 2, 4])
        if self.chance(0.3):
            return Share(self.scrambled(scope), width=width)
        if self.chance(0.25):
            slot, right, wrong = self.rng.choice(
                [
                    ("0", "t == 0", "lane == 0"),
                    ("1", f"t == {uniform}", f"t == {self.varying()}"),
                    ("warp", "lane == 31", "t % 16 == 15"),
                    ("t / 2", "t % 2 == 1", "t % 4 < 2"),
                    ("lane", "warp == 1", "t <= 32"),
                    ("t % 16", f"t - {uniform} < 16", f"t - {uniform} <= 16"),
                    ("t - 1", "t > 0", "t - 1 < t"),
                    (f"({uniform} & 63)", f"t == {size} - 1", f"t >= {size} - 2"),
                ]
            )
            return Share(slot, wrong if self.chance(2 * SLIP) else right, width)
        slots = [
            *["t"] * 4,
            "t + 1",
            f"{size} - 1 - t",
            f"t ^ {self.one(1, 16, 32)}",
            f"(t + {self.one(1, 32, uniform)}) % {size}",
            f"({uniform} & 1) * {size} + t",
            f"2 * t + ({self.one(uniform, self.varying())} & 1)",
            f"t % 8 * {self.one(16, 16, 8)} + t / 8",
            "warp * 32 + (lane + 1) % 32",
            f"t < {self.one(16, 32, 'n')} ? t + {self.one(size, size, 32)} : t",
            f"t << ({uniform} & 1)",
        ]
        if self.height > 1:
            slots += [f"x * {self.one(self.height, self.height + 1, self.height - 1)} + y", "y * 16 + (x ^ y)"] * 2
        return Share(self.one(*slots), width=width)

    def anywhere(self, scope: Scope) -> Share:
        if self.chance(0.6):
            return self.share(scope)
        return Share(self.one(0, 1, "t / 2", "warp", "lane", f"{self.value(scope, Together.NONE)} & 63", "n"))
