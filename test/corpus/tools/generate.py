"""Random kernels that are close to the line between race-free and racy.

Accesses between two barriers mostly follow one discipline for each array: every thread has its own elements, or
all read, or all use atomics. The generator slips now and then, and places its jumps with no regard for barriers.
It does not know whether the result races: the checking mode says that. oracle.hpp has the launches, in which
`n` is a small count, `m` is any 32-bit value, and `in` has 1,024 elements.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from expressions import SLIP, Expressions, Scope, Share, Together
from sources import KERNELS, Program

PARAMETERS = (
    "ox::slice<const unsigned> in, ox::slice<unsigned> out, ox::view_2d<unsigned> table,\n"
    "               ox::atomic_slice<unsigned> sink, unsigned n, unsigned m"
)
READ, ATOMIC, MIXED = "read", "atomic", "mixed"


@dataclass(eq=False)
class Array:
    element: str  # With {} for an index below 1,024.
    member: str = ""  # The same for a call of the member {name}, if it has any.
    guard: str = ""  # And for a condition that keeps the access inside.
    alias: str = ""  # And for a smaller access to the same element.
    use: Share | str | None = None  # Since the last barrier.


class Generator(Expressions):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.lines: list[str] = []
        self.names = (f"{letter}{number}" for number in itertools.count() for letter in "ijk")
        self.arrays: list[Array] = []
        self.barriers = 0

    def emit(self, scope: Scope, text: str) -> None:
        self.lines.append("  " * (scope.depth + 1) + text)

    def barrier(self, scope: Scope) -> None:
        slips = [
            "",
            "ox::warp::sync();",
            "ox::warp::sync();",
            "ox::fence();",
            "total += ox::warp::shuffle_xor(total, 1);",
            f"if ({self.condition(scope, Together.BLOCK)}) ox::block::sync();",
            f"if ({self.condition(scope, self.rng.choice(list(Together)))}) ox::block::sync();",
        ]
        right = "ox::block::sync();" if scope.together == Together.BLOCK else "ox::warp::sync();"
        if text := self.one(*slips) if self.chance(1.5 * SLIP) else right:
            self.emit(scope, text)
        self.barriers += 1
        for array in self.arrays:
            array.use = None

    def operation(self, array: Array, use: Share | str, share: Share) -> str:
        first = share.slot if share.width == 1 else f"{share.width} * ({share.slot})"
        beyond = self.chance(SLIP / 2)
        part = self.one(share.width) if beyond else self.one(*range(share.width), f"in[t] % {share.width}")
        index = first if share.width == 1 and not beyond else f"({first}) + {part}"
        element = array.element.format(index)
        if array.alias and self.chance(0.4):
            element = array.alias.format(index)
        choices = [f"total += {element};"]
        if use == ATOMIC or (use != READ and self.chance(0.1)):
            narrow = ", ox::memory_order::relaxed, ox::scope::block" if self.chance(0.3) else ""
            call = self.one(f"fetch_add(1{narrow})", f"exchange(t{narrow})", f"fetch_max(t{narrow})", "load()")
            choices = [f"total += ox::atomic_ref<unsigned>({array.element.format(index)}).{call};"]
        elif share.width > 1 and array.member and self.chance(0.6):
            choices = [f"total += {array.member.format(first, name=f'load<{share.width}>')})[1];"]
            if use != READ:
                choices += [f"{array.member.format(first, name=f'store<{share.width}>')}, {{total, 1}});"] * 3
        elif use != READ:
            choices += [f"{element} = total + t;", f"{element} = 1;", f"{element} += t;", f"bump({element});"]
        guards = " && ".join(filter(None, [share.guard, array.guard.format(index)]))
        return (f"if ({guards}) " if guards else "") + self.one(*choices)

    def access(self, scope: Scope) -> None:
        array = self.rng.choice(self.arrays)
        use = array.use
        may_change = use is None or scope.together == Together.BLOCK or self.chance(2 * SLIP)
        if use is None or use == MIXED or (may_change and self.chance(0.65)):
            if use == MIXED and not may_change:
                self.emit(scope, "total += t;")
                return
            if use is not None:
                self.barrier(scope)
            owns = self.chance(0.4 if isinstance(use, Share) else 0.8)
            use = array.use = self.share(scope) if owns else self.one(READ, READ, ATOMIC)
        self.emit(scope, self.operation(array, use, use if isinstance(use, Share) else self.anywhere(scope)))

    def held_reference(self, scope: Scope) -> None:
        """The access comes long after the element was named, and may be to either of two."""
        array, share, name = self.rng.choice(self.arrays), self.share(scope), next(self.names)
        if array.guard or share.guard or scope.together != Together.BLOCK:
            self.access(scope)
            return
        target = array.element.format(share.slot)
        if self.chance(0.4):
            other = array.element.format(f"({share.slot}) + {self.one(256, 256, 1)}")
            target = f"{self.condition(scope, Together.NONE)} ? {target} : {other}"
        self.emit(scope, f"unsigned &{name} = {target};")
        self.statements(scope, 1)
        if array.use is not None:
            self.barrier(scope)
        array.use = replace(share, width=1)
        self.emit(scope, f"{name} += 1;")

    def nested(self, scope: Scope, opening: str, body: Callable[[], None], closing: str = "}") -> None:
        before = [array.use for array in self.arrays]
        self.emit(scope, opening)
        body()
        self.emit(scope, closing)
        for array, use in zip(self.arrays, before):
            # The body may not have run. A share may also speak of a counter that is gone.
            gone = isinstance(array.use, Share) and array.use != use and opening.startswith(("for", "do"))
            if gone or (use not in (None, array.use) and not self.chance(3 * SLIP)):
                array.use = MIXED

    def branch(self, scope: Scope) -> None:
        together = self.rng.choice([Together.BLOCK, Together.BLOCK, Together.WARP, Together.NONE])
        inner = scope.inside(together)
        if self.chance(SLIP):
            inner = replace(inner, together=scope.together)
        self.nested(scope, f"if ({self.condition(scope, together)}) {{", lambda: self.statements(inner, 2))
        if self.chance(0.3):
            self.nested(scope, "else {", lambda: self.statements(inner, 1))

    def loop(self, scope: Scope) -> None:
        together = self.rng.choice([Together.BLOCK] * 5 + [Together.WARP, Together.NONE])
        i, count = next(self.names), f"{self.value(scope, together)} % {self.one(3, 4, 5)}"
        headers = [
            *[f"unsigned {i} = 0; {i} < {count}; ++{i}"] * 3,
            f"int {i} = {count}; {i} > 0; --{i}",
            f"unsigned {i} = m; {i} != m + {count}; ++{i}",
            f"unsigned char {i} = 254; {i} != {count}; ++{i}",
            f"unsigned {i} = 1; {i} <= {count}; {i} *= 2",
            f"unsigned {i} = 0, left = {count}; left != 0; --left, {i} {self.one('^= 1', '+= 3', f'= 1 - {i}')}",
        ]
        if together == Together.BLOCK:
            headers += [
                f"unsigned {i} = 0; {i} < {self.one(1, 2, 3, 8)}; ++{i}",
                f"unsigned {i} = {self.one(4, 32, 'n')}; {i} > 0; {i} >>= 1",
                f"unsigned {i} = 0; {i} < n; {i} += {self.one(16, 32)}",
            ]
        inner = replace(scope.inside(together), counters=(*scope.counters, i), in_loop=True)
        if self.chance(SLIP):
            inner = replace(inner, together=scope.together)

        def body() -> None:
            barriers = self.barriers
            self.statements(inner, 3)
            moves = any(i in str(array.use) for array in self.arrays)
            if (self.barriers > barriers or moves) and inner.together == Together.BLOCK and self.chance(0.85):
                self.barrier(inner)

        if self.chance(0.15):
            self.emit(scope, f"unsigned {i} = 0;")
            self.nested(scope, "do {", body, f"}} while (++{i} < {count});")
            if self.chance(0.5):
                self.emit(scope, f"u = {i};")
        else:
            self.nested(scope, f"for ({self.one(*headers)}) {{", body)

    def strided(self, scope: Scope) -> None:
        """The threads of a block share out a range."""
        array, i = self.rng.choice(self.arrays), next(self.names)
        if array.use not in (None, Share("t")):
            self.barrier(scope)
        step = self.one(f"{self.size} + 1", 32, 64) if self.chance(2 * SLIP) else self.size
        start = self.one("t / 2", "t + in[t] % 2") if self.chance(SLIP) else "t"
        self.emit(scope, f"for (unsigned {i} = {start}; {i} < {self.one('n', 200, 'n + 100')}; {i} += {step})")
        array.use = Share("t")
        self.emit(scope, "  " + self.operation(array, array.use, Share(i)))

    def jump(self, scope: Scope) -> None:
        together = self.rng.choice(list(Together)) if self.chance(3 * SLIP) else Together.BLOCK
        word = self.one("break", "continue", "continue", "return") if scope.in_loop else "return"
        self.emit(scope, f"if ({self.condition(scope, together)}) {word};")

    def assign(self, scope: Scope) -> None:
        """Changes `u`, which other statements take to be the same in the whole block."""
        if scope.together != Together.BLOCK and not self.chance(3 * SLIP):
            self.access(scope)
        elif self.chance(0.5):
            value = self.varying() if self.chance(SLIP) else self.uniform(scope)
            self.emit(scope, self.one("u ^= 1;", "++u;", f"u = {value};", f"u += {value};"))
        else:
            self.emit(scope, f"if (t == 0) flag[0] = {self.one('u + 1', 'n', 'in[g % 1024]')};")
            self.barrier(scope)
            slips = ["flag.atomic(0).fetch_add(1)", "flag[0] + (t == 40)"]
            self.emit(scope, f"u = {self.one(*slips) if self.chance(SLIP) else 'flag[0]'};")
            if scope.in_loop or self.chance(0.5):
                self.barrier(scope)

    def statements(self, scope: Scope, most: int) -> None:
        weights: dict[Callable[[Scope], None], float] = {
            self.access: 9,
            self.strided: 0.8,
            self.held_reference: 0.5,
            self.assign: 1,
            self.jump: 2 if scope.in_loop else 0.4,
            self.branch: 2 if scope.depth < 2 else 0,
            self.loop: (4, 1.5, 0)[min(scope.depth, 2)],
        }
        for _ in range(self.rng.randint(max(1, most - 2), most)):
            self.rng.choices(list(weights), list(weights.values()))[0](scope)

    def shared_arrays(self, top: Scope, name: str) -> list[Array]:
        plain = Array(f"{name}[{{}}]", f"{name}.{{name}}({{}}")
        kind = self.one("plain", "plain", "plain", "rows", "dynamic", "members")
        if kind == "dynamic":
            self.emit(top, f"ox::dynamic_shared<unsigned> {name};")
            self.emit(top, f"ox::dynamic_shared<unsigned char> {name}_bytes;")
            offset = self.one(0, 1, 3, 3, 3, 3, 4)
            return [replace(plain, alias=f"{name}_bytes[4 * ({{}}) + {offset}]")]
        if kind == "rows":
            self.emit(top, f"ox::shared<unsigned[17], 65> {name};")
            return [Array(f"{name}[({{0}}) / 16][({{0}}) % 16]")]
        if kind == "members":
            self.emit(top, f"ox::shared<couple, 1028> {name};")
            return [Array(f"{name}[{{}}].first"), Array(f"{name}[{{}}].second")]
        self.emit(top, f"ox::shared<unsigned, 1028, 16> {name};")
        return [plain]

    def global_array(self) -> Array:
        """Each block is meant to have its own part."""
        if self.chance(0.3):
            row = self.one("block / 2", "ox::block::id_x()", "block * n") if self.chance(2 * SLIP) else "block"
            return Array(f"table({row}, {{}})", f"table.{{name}}({row}, {{}}", f"{row} < table.rows()")
        narrow = "static_cast<unsigned>(block)"
        layouts = [
            *[("block * 1024 + ({0})", "true")] * 3,
            ("({0}) * blocks + block", "true"),
            ("block * n + ({0})", "({0}) < n"),
            ("block * m + ({0})", "({0}) < m"),
            ("g - t + ({0})", f"({{0}}) < {self.size}"),
        ]
        slips = [
            (f"{narrow} * m + ({{0}})", "({0}) < m"),
            (f"{narrow} * 0x80000000U + ({{0}})", "true"),
            ("(block * m << 32) + ({0})", "m != 0"),
            ("block * n + ({0})", "({0}) <= n"),
            ("block * 64 + ({0})", "true"),
            ("in[block % 1024] % 8 * 1024 + ({0})", "true"),
            ("({0})", self.one("block == 1", "block < 2", "block == n")),
        ]
        index, guard = self.rng.choice(slips if self.chance(3 * SLIP) else layouts)
        member = f"out.{{name}}({index}" if "1024" in index else ""
        return Array(f"out[{index}]", member, f"{guard} && {index} < out.size()".removeprefix("true && "))

    def grid_stride(self, top: Scope) -> None:
        step = f"blocks * {self.size}"
        if self.chance(3 * SLIP):
            step = self.one(self.size, f"{step} - 1", f"{step} + m", f"2 * {step}", "blocks * 32")
        self.emit(top, f"for (std::size_t e = block * {self.size} + t; e < 5 * n; e += {step}) {{")
        for _ in range(self.rng.randint(1, 2)):
            index = self.one("e + 1", "e ^ 1", "e / 2", "2 * e") if self.chance(2 * SLIP) else "e"
            self.emit(top, "  " + self.one(f"out[{index}] += t;", f"out[{index}] = 1;", f"total += out[{index}];"))
        self.emit(top, "}")

    def kernel(self) -> str:
        top, flat = Scope(), self.height == 1
        if not self.width:
            self.emit(top, "ox::require(ox::block::size_x() <= 128);")
            self.emit(top, "const unsigned threads = ox::block::size_x();")
        if self.chance(0.2):
            conditions = ["m % 2 == 1", "m <= 256", "n >= 2", "n > 0 && m > n", "m + 1 < 3", "ox::grid::size_x() <= 2"]
            self.emit(top, f"ox::require({self.one(*conditions)});")
        if flat:
            self.emit(top, f"const {self.one('unsigned', 'unsigned', 'int')} t = ox::thread::local_x();")
            self.emit(top, "const std::size_t block = ox::block::id_x(), blocks = ox::grid::size_x();")
        else:
            self.emit(top, "const unsigned x = ox::thread::local_x(), y = ox::thread::local_y();")
            self.emit(top, f"const unsigned t = y * {self.width} + x;")
            self.emit(top, "const std::size_t across = ox::grid::size_x(), blocks = across * ox::grid::size_y();")
            self.emit(top, "const std::size_t block = ox::block::id_y() * across + ox::block::id_x();")
        self.emit(top, f"const {'unsigned' if flat else 'std::size_t'} g = block * {self.size} + t;")
        self.emit(top, "const unsigned lane = t % 32, warp = t / 32;")
        self.emit(top, "unsigned total = 0, u = n;")
        self.emit(top, "ox::shared<unsigned, 1> flag;")
        self.arrays = self.shared_arrays(top, "a") if self.chance(0.8) else []
        if not self.arrays or self.chance(0.2):
            self.arrays.append(self.global_array())
        elif self.chance(0.2):
            self.arrays += self.shared_arrays(top, "b")
        elif self.chance(0.15):
            self.grid_stride(top)
        self.statements(top, 5)
        self.emit(top, "sink[0].fetch_add(total);")

        contract = f"domain = {1 if flat else 2}"
        if self.width:
            contract += f", block = {{{self.width}}}" if flat else f", block = {{{self.width}, {self.height}}}"
        body = "\n".join(self.lines)
        helpers = {
            "couple": "struct couple {\n  unsigned first, second;\n};\n\n",
            "bump": "template <class T> void bump(T &element) { ++element; }\n\n",
        }
        used = "".join(text for name, text in helpers.items() if name in body)
        return f"{used}[[kernel, launch_contract({contract})]]\nvoid generated({PARAMETERS}) {{\n{body}\n}}"


def generated(seed: int) -> Iterator[Program]:
    for number in itertools.count(1):
        generator = Generator(random.Random(f"generated {seed} {number}"))
        rank, block = 1 if generator.height == 1 else 2, f"{{{generator.width}, {generator.height}}}"
        launcher = f"{{ corpus::launch_generated<{rank}, {KERNELS}>({block}); }}"
        yield Program(f"generated_{number}", "a random kernel", (), generator.kernel(), "generated", (), launcher, 68)
