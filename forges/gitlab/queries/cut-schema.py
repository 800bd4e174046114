#!/usr/bin/env python3
"""Cuts GitLab's schema down to the types, fields and arguments that the queries in this folder use.

Usage: cut-schema.py FULL_SCHEMA.graphql. Needs graphql-core 3.2. It fails if a query is not valid for the full schema.
"""

import sys
from collections import defaultdict
from pathlib import Path

import graphql as gql

HERE = Path(__file__).resolve().parent
CUT = HERE / "schema.graphql"
HEADER = "# Cut from GitLab's schema by cut-schema.py: do not edit. MIT licence: see schema.LICENSE.md.\n"


class Usage(gql.Visitor):
    """The arguments that are used, by type and field."""

    def __init__(self, schema):
        super().__init__()
        self.schema = schema
        self.info = gql.TypeInfo(schema)
        self.fields = defaultdict(lambda: defaultdict(set))

    def enter_field(self, node, *_):
        parent = self.info.get_parent_type()
        implementers = self.schema.get_possible_types(parent) if gql.is_interface_type(parent) else []
        for owner in [parent, *implementers]:
            self.fields[owner.name][node.name.value].update(argument.name.value for argument in node.arguments)


def definitions(schema, used):
    leaves = set()
    for name in sorted(used):
        owner = schema.type_map[name]
        lines = []
        for field_name, argument_names in sorted(used[name].items()):
            field = owner.fields[field_name]
            arguments = {argument: field.args[argument].type for argument in sorted(argument_names)}
            leaves.update(gql.get_named_type(it).name for it in [field.type, *arguments.values()])
            listed = ", ".join(f"{argument}: {kind}" for argument, kind in arguments.items())
            lines.append(f"  {field_name}{f'({listed})' if listed else ''}: {field.type}\n")
        interfaces = " & ".join(it.name for it in owner.interfaces if it.name in used)
        keyword = "interface" if gql.is_interface_type(owner) else "type"
        yield f"{keyword} {name}{f' implements {interfaces}' if interfaces else ''} {{\n{''.join(lines)}}}\n"
    for name in sorted(leaves - set(used) - set(gql.specified_scalar_types)):
        leaf = schema.type_map[name]
        if gql.is_enum_type(leaf):
            yield f"enum {name} {{\n" + "".join(f"  {value}\n" for value in leaf.values) + "}\n"
        else:
            yield f"scalar {name}\n"


def main():
    schema = gql.build_schema(Path(sys.argv[1]).read_text(), assume_valid=True)
    document = gql.parse("\n".join(path.read_text() for path in sorted(HERE.glob("*.graphql")) if path != CUT))
    if errors := gql.validate(schema, document):
        sys.exit("\n".join(map(str, errors)))
    usage = Usage(schema)
    gql.visit(document, gql.TypeInfoVisitor(usage.info, usage))
    CUT.write_text("\n".join([HEADER, *definitions(schema, usage.fields)]))


if __name__ == "__main__":
    main()
