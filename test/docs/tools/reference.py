"""Compares docs/reference.md with the public names that the product has."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from pathlib import Path

from public_names import PublicNames

ROOT = Path(__file__).resolve().parents[3]
INCLUDE = ROOT / "runtime/include"
HEADERS = sorted(str(file.relative_to(INCLUDE)) for file in INCLUDE.rglob("*.hpp") if "detail" not in file.parts[-2:])
# In these sections a row has scopes in its first column, and their names in the second.
SCOPED = {"C++ names": "move it into ox::detail", "Members": "make it private", "Commands": "hide it"}


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def matches(pattern: str, *places: str) -> set[str]:
    files = [file for place in places for file in ROOT.glob(place) if file.is_file()]
    return {name for file in files for name in re.findall(pattern, file.read_text(), flags=re.M)}


def actual(oxcc: str) -> dict[str, set[str]]:
    usage, cxx = output_of(oxcc, "--help"), PublicNames(oxcc, HEADERS)
    commands = re.findall(r"^  ([a-z]+) ", usage, flags=re.M)
    return {
        "Headers": {f"<{name}>" for name in HEADERS if "IWYU pragma: private" not in (INCLUDE / name).read_text()},
        "C++ names": cxx.names,
        "Members": {name.removeprefix("ox::") for name in cxx.members},
        "Attributes": matches(r'FunctionAttribute\([^)]*"(ox::\w+)"', "compiler/frontend/*.cpp"),
        "Contract keys": {
            key
            for keys in matches(r"contract_value ([\w\s,\\]+);", "runtime/include/ox/contract.hpp")
            for key in re.findall(r"\w+", keys)
        },
        "Macros": matches(r"^#define (?!OX_DETAIL_)(\w+)", "runtime/include/**/*"),
        "Commands": {f"oxcc::{command}" for command in commands}
        | {
            f"{command}::{flag}"
            for command in commands
            for flag in re.findall(r"--(?!ox-)\w+", output_of(oxcc, command, "--help"))
        },
        "Flags": set(re.findall(r"^  (-[\w-]+)", usage, flags=re.M)),
        "Build systems": matches(r"\b(?:function|add_executable|add_library)\((oxcc(?:_|::)\w+)", "driver/share/**/*")
        | matches(
            r"^(?:option\(|set\((?=.* CACHE (?!INTERNAL)))(OX_\w+)",
            "CMakeLists.txt",
            "cmake/Subproject.cmake",
            "runtime/*",
        ),
        "Diagnostics": matches(r', "(ox-\w+)",', "compiler/core/Diagnostics.def"),
        "Environment": matches(r'"(OX_[A-Z_]+)"', "runtime/src/**/*", "driver/**/*.cpp", "compiler/**/*.cpp"),
    }


def listed(section: str, text: str) -> set[str]:
    """The code spans in the first column of the section's tables; or in the second, within each of the first."""
    body = text.partition(f"\n## {section}\n")[2].partition("\n## ")[0]
    names = set()
    for row in re.findall(r"^\| `.*", body, flags=re.M):
        first, second = (re.findall(r"`(.+?)`", cell) for cell in row.split("|")[1:3])
        names |= {f"{scope}::{name}" for scope in first for name in second} if section in SCOPED else set(first)
    return names


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oxcc", default=str(ROOT / "build/bin/oxcc"))
    parser.add_argument("--page", type=Path, default=ROOT / "docs/reference.md")
    options = parser.parse_args()

    text, problems = options.page.read_text(), []
    for section, names in actual(options.oxcc).items():
        written = listed(section, text)
        for name in sorted(names - written):
            if section in SCOPED:
                scope, _, last = name.rpartition("::")
                where = f"add `{last}` to the second column of a row that starts with `{scope}`"
                problems.append(f"{name} is public: under '## {section}' {where}, or {SCOPED[section]}")
            else:
                problems.append(f"{name} is public: under '## {section}' add `{name}` to the first column of a row")
        problems += [f"{name} does not exist: remove it from '## {section}'" for name in sorted(written - names)]
    for problem in problems:
        print(f"docs/reference.md: {problem}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
