"""Finds the names in `ox` that a user's code can reach, in Clang's dump of the headers."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterable, Iterator
from typing import Any

Node = dict[str, Any]
TEMPLATES = {"ClassTemplateDecl", "FunctionTemplateDecl", "TypeAliasTemplateDecl", "VarTemplateDecl"}
# These repeat a name that is declared elsewhere.
REPEATS = ("SpecializationDecl", "DeductionGuideDecl", "DestructorDecl", "UsingShadowDecl")


def parse(compiler: str, headers: Iterable[str]) -> Iterator[Node]:
    """Each piece of namespace `ox`."""
    options = ["-skip-function-bodies", "-ast-dump=json", "-ast-dump-filter=ox"]
    command = [compiler, "-std=c++20", "-fsyntax-only", *(f"-Xclang={option}" for option in options), "-xc++", "-"]
    dump = subprocess.check_output(command, input="".join(f"#include <{name}>\n" for name in headers), text=True)
    for node in json.loads("[" + dump.replace("\n}\n{", "},{") + "]"):
        if node["kind"] == "NamespaceDecl" and node["name"] == "ox":
            yield node


def declarations(scope: Node) -> Iterator[Node]:
    """What is not private in a namespace, class or enumeration. A template counts as what it declares."""
    hidden = scope.get("tagUsed") == "class"
    for node in scope.get("inner", []):
        if node["kind"] == "AccessSpecDecl":
            hidden = node["access"] == "private"
        if node["kind"] == "FriendDecl":
            yield from (friend for friend in declarations(node) if friend["kind"] == "FunctionDecl")
        elif not hidden and "name" in node and not node.get("isImplicit"):
            if node["kind"] in TEMPLATES:
                node = next(each for each in node["inner"] if each.get("name") == node["name"]) | {"template": True}
            if not node["kind"].endswith(REPEATS) and not node["kind"].endswith("ParmDecl"):
                yield node


def member_name(member: Node, owner: str) -> str | None:
    """None for what copies or moves, and for constructors that are inherited: those take private types."""
    name: str = member["name"]
    if member["kind"] == "CXXConstructorDecl":
        copies = re.match(rf"void \((const )?(ox::)?{owner}(<[^()]*>)? &&?\)", member["type"]["qualType"])
        return None if copies and "template" not in member else "(constructor)"
    if member["kind"] == "CXXConversionDecl":
        return "(conversion)"
    return None if name == "operator=" or "Using" in member["kind"] and not name.isidentifier() else name


class PublicNames:
    """`names` has those at namespace scope, and `members` those of classes and enumerations."""

    def __init__(self, compiler: str, headers: Iterable[str]) -> None:
        self.names: set[str] = set()
        self.members: list[str] = []
        self._private_enums: dict[str, Node] = {}
        for namespace in parse(compiler, headers):
            self._read_namespace(namespace, "ox")

    def _read_namespace(self, namespace: Node, path: str) -> None:
        for node in declarations(namespace):
            name = f"{path}::{node['name']}"
            if node["kind"] == "NamespaceDecl":
                self._read_namespace(node, name)
            elif "::detail::" in name:
                if node["kind"] == "EnumDecl":
                    self._private_enums[name.removeprefix("ox::")] = node
            elif not node["name"].startswith("operator") or node["name"].isidentifier():
                self.names.add(name)
                self._read_type(node, name)

    def _read_type(self, node: Node, path: str) -> None:
        if node["kind"] == "TypeAliasDecl":
            node = self._private_enums.get(node["type"]["qualType"], node)
        if node["kind"] not in ("CXXRecordDecl", "EnumDecl"):
            return
        for member in declarations(node):
            if name := member_name(member, node["name"]):
                self.members.append(f"{path}::{name}")
                self._read_type(member, f"{path}::{name}")
