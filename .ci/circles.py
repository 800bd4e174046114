"""Fails if the top-level modules of a crate in the workspace import each other in a circle.

A module depends on another if any of its files, its tests included, has a path that leads there: through `crate::`,
through `super::`, or through a name that the crate's root imports. The root is a module too, for the items that it
defines itself, constants apart. A macro that `#[macro_use]` brings into scope has no path, and is not followed.
A top-level module that only tests have is left out, since their examples are made of the whole crate.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

ROOT = "crate"
DEFINERS = {"enum", "fn", "static", "struct", "trait", "type", "union"}
TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*)
      | (?P<block>/\*)
      | [bc]?r(?P<hashes>\#*)".*?"(?P=hashes)
      | [bc]?"(?:\\.|[^"\\])*"
      | b?'(?:\\.[^']*|[^'\\])'
      | (?:r\#)?\w+ | :: | \S""",
    re.DOTALL | re.VERBOSE,
)
FOR_TESTS = re.compile(r"#\[cfg\(test\)\]\s*mod (\w+)")
COMMENT_EDGE = re.compile(r"/\*|\*/")

RustPath = tuple[str, ...]
# For each module, those that it depends on, each with one place that shows it.
Graph = dict[str, dict[str, str]]


@dataclass
class Module:
    """One module at any depth, without the modules inside it."""

    path: RustPath
    file: Path
    # Each `use`, as a path and the name that it binds, which is `*` for a glob.
    imports: list[tuple[RustPath, str]] = field(default_factory=list)
    # Every other path in its code. A lone name is a path too.
    mentions: list[RustPath] = field(default_factory=list)
    items: set[str] = field(default_factory=set)
    constants: set[str] = field(default_factory=set)
    children: set[str] = field(default_factory=set)

    def names(self) -> set[str]:
        return self.items | self.constants | self.children | {name for _, name in self.imports}


def tokens(source: str) -> Iterator[str]:
    """Drops comments. A literal is one token, so nothing inside it is taken for code."""
    at = 0
    while match := TOKEN.search(source, at):
        at = match.end()
        if match["block"]:
            at = end_of_comment(source, at)
        elif not match["comment"]:
            yield match[0].removeprefix("r#")


def end_of_comment(source: str, at: int) -> int:
    depth = 1
    for edge in COMMENT_EDGE.finditer(source, at):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(source)


class Parser:
    """Reads one file."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.ahead = list(tokens(file.read_text()))[::-1]

    def peek(self, skip: int = 0) -> str:
        return self.ahead[-1 - skip] if skip < len(self.ahead) else ""

    def take(self) -> str:
        return self.ahead.pop()

    def accept(self, token: str) -> str | None:
        return self.take() if self.peek() == token else None

    def modules(self, path: RustPath, folder: Path) -> Iterator[Module]:
        """Reads to the end of the module at `path`, whose children's files are in `folder`."""
        module = Module(path, self.file)
        depth = 0
        previous = ""
        moved_to = None
        while self.ahead and depth >= 0:
            token = self.take()
            if token in ("{", "}"):
                depth += 1 if token == "{" else -1
            elif (previous, token, self.peek()) == ("[", "path", "="):
                moved_to = self.file.parent / self.peek(1).strip('"')
            elif token == "use" and self.peek() != "<":
                module.imports.extend(self.use_tree(()))
            elif token == "mod" and self.peek().isidentifier():
                module.children.add(self.peek())
                yield from self.child(path, folder, moved_to)
                moved_to = None
            elif depth == 0 and token == "const" and self.peek(1) == ":":
                module.constants.add(self.take())
            elif depth == 0 and token in DEFINERS and previous != "'":
                module.items.add(self.peek())
            elif token.isidentifier() and not self.is_member(previous):
                module.mentions.append(self.rest_of_path(token))
            previous = token
        yield module

    def is_member(self, previous: str) -> bool:
        """Whether the name just taken is a field's or a method's. In `..crate::x` it is not."""
        return previous == "." and self.peek() != "::"

    def child(self, parent: RustPath, folder: Path, moved_to: Path | None) -> Iterator[Module]:
        name = self.take()
        path = (*parent, name)
        if self.take() == "{":
            return self.modules(path, folder / name)
        if moved_to:
            return Parser(moved_to).modules(path, moved_to.parent)
        flat = folder / f"{name}.rs"
        return Parser(flat if flat.exists() else folder / name / "mod.rs").modules(path, folder / name)

    def rest_of_path(self, first: str) -> RustPath:
        path = [first]
        while self.peek() == "::" and self.peek(1).isidentifier():
            self.take()
            path.append(self.take())
        return tuple(path)

    def use_tree(self, prefix: RustPath) -> Iterator[tuple[RustPath, str]]:
        if self.accept("{"):
            while not self.accept("}"):
                yield from self.use_tree(prefix)
                self.accept(",")
            return
        # `$crate` in a macro, and `::other_crate`.
        self.accept("$")
        self.accept("::")
        name = self.take()
        path = prefix if name == "self" and prefix else (*prefix, name)
        if self.accept("::"):
            yield from self.use_tree(path)
        elif self.accept("as"):
            yield path, self.take()
        else:
            yield path, path[-1]


def from_root(module: Module, path: RustPath) -> RustPath | None:
    """`path` as it is written at the crate's root, or `None` if it does not pass through there."""
    if path[0] == "crate":
        return path[1:]
    depth = len(module.path)
    while path and path[0] in ("self", "super"):
        if path[0] == "super":
            depth -= 1
        path = path[1:]
    return path if depth == 0 else None


class Crate:
    def __init__(self, root_file: Path) -> None:
        self.modules = {module.path: module for module in Parser(root_file).modules((), root_file.parent)}
        self.root = self.modules[()]
        self.owners = self.find_owners()
        self.for_tests = set(FOR_TESTS.findall(root_file.read_text()))

    def find_owners(self) -> dict[str, str | None]:
        """The top-level module behind each name at the root: `None` for a constant, or a name from another crate."""
        owners: dict[str, str | None] = {}
        for written, name in self.root.imports:
            path = from_root(self.root, written) or written
            owner = path[0] if path[0] in self.root.children else None
            if name != "*":
                owners[name] = owner
            elif source := self.modules.get(path[:-1]):
                owners = dict.fromkeys(source.names() - {"*"}, owner) | owners
        owners |= dict.fromkeys(self.root.items, ROOT)
        owners |= dict.fromkeys(self.root.constants)
        return owners | {child: child for child in self.root.children}

    def in_scope(self, paths: list[RustPath]) -> Iterator[str]:
        """The root's names that `paths` begin with. A lone name that is also a module's is some variable."""
        for first, *rest in paths:
            if first in self.owners and (rest or first not in self.root.children):
                yield first

    def names_used(self, module: Module) -> Iterator[str]:
        """The names at the root that `module` uses."""
        if module is self.root:
            # What it imports only to export again is no dependency of its own items.
            yield from self.in_scope([from_root(module, path) or path for path in module.mentions])
            return
        written = [path for path, _ in module.imports] + module.mentions
        for path in filter(None, (from_root(module, path) for path in written)):
            if path == ("*",):
                yield from sorted(set(self.in_scope(written)) - module.names())
            else:
                yield path[0]

    def graph(self) -> Graph:
        graph: Graph = {}
        for module in self.modules.values():
            user = module.path[0] if module.path else ROOT
            for name in self.names_used(module):
                # A name that is not known was defined at the root by a macro.
                owner = self.owners.get(name, ROOT)
                if owner and owner != user and user not in self.for_tests:
                    graph.setdefault(user, {}).setdefault(owner, f"{module.file} uses `{name}`")
        return graph


def find_circle(graph: Graph) -> list[str]:
    """Modules that each depend on the next, with the first again at the end. Empty if there is no circle."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def root_files() -> Iterator[Path]:
    """Those of every library and program in the workspace."""
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    for package in json.loads(subprocess.check_output(command))["packages"]:
        for target in package["targets"]:
            if not {"test", "bench", "example", "custom-build"} & set(target["kind"]):
                yield Path(target["src_path"])


def main() -> int:
    status = 0
    for root_file in map(Path, sys.argv[1:]) if sys.argv[1:] else root_files():
        graph = Crate(root_file).graph()
        if circle := find_circle(graph):
            status = 1
            print(f"{root_file} has a circle: {' -> '.join(circle)}")
            for user, owner in pairwise(circle):
                print(f"    {user} -> {owner}: {graph[user][owner]}")
    return status


if __name__ == "__main__":
    sys.exit(main())
