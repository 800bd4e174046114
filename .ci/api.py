"""Prints the public Rust API, one item a line, from the pages that `cargo doc` wrote."""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

CRATES = ["wakeful_protocol", "wakeful_actors"]
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.DOTALL)
# Up to the auto traits, which follow from the fields.
IMPLEMENTATIONS = re.compile(r'id="(?:trait-)?implementations-list">(.*?)id="synthetic-implementations"', re.DOTALL)
HEADER = re.compile(r'<h[34] class="code-header">((?:impl|pub ).*?)</h[34]>', re.DOTALL)
# The compiler's marker, and the conversions to and from tonic.
UNPROMISED = re.compile(r"impl (StructuralPartialEq|From<Error> for Status|From<Status> for Error)")
# How a page links to a source file of the rules.
RULES = "src/wakeful_rules/"
TOGGLE = re.compile(r"<summary.*?</summary>", re.DOTALL)


def plain(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]+>", "", markup))


def as_written(header: str, name: str) -> str:
    """Puts `Self` back in a method, where rustdoc spells it out because the type is re-exported."""
    return re.sub(rf"\b{name}\b", "Self", header) if header.startswith("pub fn") else header


def items(name: str, page: str) -> Iterator[str]:
    for declaration in DECLARATION.findall(page):
        yield from (line.strip() for line in plain(TOGGLE.sub("", declaration)).splitlines() if line.strip())
    for section in IMPLEMENTATIONS.findall(page):
        headers = (" ".join(plain(header).split()) for header in HEADER.findall(section))
        for header in headers:
            if not UNPROMISED.match(header):
                yield as_written(header, name) if RULES in page else header


def main() -> None:
    docs = Path(sys.argv[1])
    for crate in CRATES:
        listed = re.findall(r'<li><a href="([^"]+)">([^<]+)</a>', (docs / crate / "all.html").read_text())
        for link, name in sorted(item for item in listed if not item[0].startswith("#")):
            print(f"{crate}::{name}")
            # That one is jiff's, and changes with it.
            for line in [] if name == "Timestamp" else items(name.split("::")[-1], (docs / crate / link).read_text()):
                print(f"    {line}")


if __name__ == "__main__":
    main()
