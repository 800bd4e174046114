#!/usr/bin/env python3
"""Cuts a forge's published schema down to what its queries use.

GitHub's is `schema.graphql` in npm's `@octokit/graphql-schema` 16.0.0. GitLab's is what the task
`gitlab:graphql:schema:dump` writes in its repository. Needs graphql-core 3.2.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import graphql as gql

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = {"GitHub": ROOT / "github/queries", "GitLab": ROOT / "forges/gitlab/queries"}
CUT = "schema.graphql"
HEADER = "# Cut from {}'s schema by cut-schema.py: do not edit. MIT licence: see schema.LICENSE.md.\n"

WithFields = gql.GraphQLObjectType | gql.GraphQLInterfaceType


class Usage(gql.Visitor):
    """The types, fields and arguments that the cut has to keep."""

    def __init__(self, schema: gql.GraphQLSchema) -> None:
        super().__init__()
        self.schema = schema
        self.info = gql.TypeInfo(schema)
        self.types: set[str] = set()
        self.fields: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)

    def enter_field(self, node: gql.FieldNode, *_: object) -> None:
        parent = self.info.get_parent_type()
        if isinstance(parent, WithFields) and node.name.value in parent.fields:
            self.keep_field(parent, node.name.value, {argument.name.value for argument in node.arguments or ()})

    def keep_field(self, parent: WithFields, name: str, arguments: set[str]) -> None:
        self.keep_type(parent)
        self.fields[parent.name].setdefault(name, set()).update(arguments)
        field = parent.fields[name]
        self.keep_type(field.type)
        for argument in arguments:
            self.keep_type(field.args[argument].type)

    def keep_type(self, wrapped: gql.GraphQLType) -> None:
        named = gql.get_named_type(wrapped)
        if named.name not in self.types:
            self.types.add(named.name)
            if isinstance(named, gql.GraphQLInputObjectType):
                for field in named.fields.values():
                    self.keep_type(field.type)

    def complete_interfaces(self) -> None:
        """Keeps all that implement an interface whose fields are read, and gives each kept one those fields."""
        kept = (self.schema.type_map[name] for name in sorted(self.types))
        interfaces = [named for named in kept if isinstance(named, gql.GraphQLInterfaceType)]
        for interface in interfaces:
            if self.fields[interface.name]:
                self.types.update(member.name for member in self.schema.get_possible_types(interface))
            else:
                self.keep_field(interface, "id" if "id" in interface.fields else "url", set())
        for interface in interfaces:
            found = self.schema.get_implementations(interface)
            members: list[WithFields] = [*found.objects, *found.interfaces]
            for member in members:
                if member.name in self.types:
                    for name, arguments in self.fields[interface.name].items():
                        self.keep_field(member, name, arguments)

    def definition(self, name: str) -> str:
        named = self.schema.type_map[name]
        if isinstance(named, WithFields):
            keyword = "type" if isinstance(named, gql.GraphQLObjectType) else "interface"
            interfaces = " & ".join(sorted(each.name for each in named.interfaces if each.name in self.types))
            lines = [signature(key, named.fields[key], used) for key, used in sorted(self.fields[name].items())]
            return block(f"{keyword} {name}" + (f" implements {interfaces}" if interfaces else ""), lines)
        if isinstance(named, gql.GraphQLUnionType):
            return f"union {name} = " + " | ".join(each.name for each in named.types if each.name in self.types)
        if isinstance(named, gql.GraphQLEnumType):
            return block(f"enum {name}", list(named.values))
        if isinstance(named, gql.GraphQLInputObjectType):
            return block(f"input {name}", [f"{key}: {field.type}" for key, field in named.fields.items()])
        return f"scalar {name}"


def signature(name: str, field: gql.GraphQLField, used: set[str]) -> str:
    arguments = ", ".join(f"{argument}: {field.args[argument].type}" for argument in sorted(used))
    return f"{name}({arguments}): {field.type}" if used else f"{name}: {field.type}"


def block(head: str, lines: list[str]) -> str:
    return "\n".join([head + " {", *(f"  {line}" for line in lines), "}"])


def require_valid(schema: gql.GraphQLSchema, queries: dict[str, gql.DocumentNode], which: str) -> None:
    problems = [f"{name}: {error.message}" for name, query in queries.items() for error in gql.validate(schema, query)]
    if problems:
        sys.exit("\n".join([f"The queries do not fit the {which} schema:", *problems]))


def read_queries(forge: str) -> dict[str, gql.DocumentNode]:
    paths = sorted(path for path in FOLDERS[forge].glob("*.graphql") if path.name != CUT)
    texts = {path.name: path.read_text(encoding="utf-8") for path in paths}
    # GitLab's files use each other's fragments.
    if forge == "GitLab":
        texts = {"all": "\n".join(texts.values())}
    return {name: gql.parse(text) for name, text in texts.items()}


def cut(forge: str, published: str) -> str:
    queries = read_queries(forge)
    # graphql-core's own checks of a schema are stricter than GitHub's about deprecation.
    schema = gql.build_schema(published, assume_valid=True)
    require_valid(schema, queries, "published")
    usage = Usage(schema)
    for query in queries.values():
        gql.visit(query, gql.TypeInfoVisitor(usage.info, usage))
    usage.complete_interfaces()
    names = sorted(usage.types - set(gql.specified_scalar_types))
    text = "\n".join([HEADER.format(forge), *(usage.definition(name) + "\n" for name in names)])
    require_valid(gql.build_schema(text), queries, "cut")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forge", choices=FOLDERS)
    parser.add_argument("published", type=Path, help="the whole schema.graphql")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the committed cut is stale")
    options = parser.parse_args()
    path = FOLDERS[options.forge] / CUT
    try:
        text = cut(options.forge, options.published.read_text(encoding="utf-8-sig"))
        if not options.check:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} is stale. Run this script again without --check.")
    except (OSError, gql.GraphQLError) as error:
        sys.exit(f"Cannot cut the schema: {error}")


if __name__ == "__main__":
    main()
