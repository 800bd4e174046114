"""Runs `circles.py` on made-up crates, to show that it finds a circle however it is written, and invents none."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

# `b` depends on `a`. Each case changes some files, and may close the circle.
BASE = {"lib.rs": "mod a; mod b;", "a.rs": "pub struct A;", "b.rs": "use crate::a::A; pub struct B;"}

CIRCLES = {
    "a plain import": {"a.rs": "use crate::b::B;"},
    "a module's own tests": {"a.rs": "#[cfg(test)] mod tests { use crate::b::B; }"},
    "a tree": {"a.rs": "use crate::{a::{self, A}, b::{B as C}};"},
    "a tree in a tree": {"a.rs": "use {std::fmt, crate::{b}};"},
    "an inline path": {"a.rs": "fn f() { crate::b::g::<u8>() }"},
    "a path after two dots": {"a.rs": "fn f() { B { ..crate::b::new() } }"},
    "a path in a macro": {"a.rs": "macro_rules! m { () => { $crate::b::B } }"},
    "super": {"a.rs": "use super::b::B;"},
    "super from a file below": {"a.rs": "mod c;", "a/c.rs": "use super::super::b::B;"},
    "super from an inline module": {"a.rs": "mod c { fn f(_: super::super::b::B) {} }"},
    "super after an inline module": {"a.rs": "mod c { fn f() {} } use super::b;"},
    "a folder": {"a.rs": "mod c;", "a/c/mod.rs": "mod d;", "a/c/d.rs": "use crate::b;"},
    "a moved file": {"a.rs": '#[path = "other.rs"] mod c;', "other.rs": "use crate::b;"},
    "a re-export": {"lib.rs": "mod a; mod b; pub use b::B;", "a.rs": "use crate::B;"},
    "a renamed re-export": {"lib.rs": "mod a; mod b; pub use self::b::{B as C};", "a.rs": "fn f(_: crate::C) {}"},
    "a re-exported glob": {"lib.rs": "mod a; mod b; pub use b::*;", "a.rs": "use crate::B;"},
    "a glob of the root": {"lib.rs": "mod a; mod b; pub use b::B;", "a.rs": "use crate::*; fn f(_: B) {}"},
    "code between literals": {"a.rs": "fn f<'x>() { g('\"', '\\'', \"//\", crate::b::B, \"\\\\\", '\"') }"},
}

NO_CIRCLES = {
    "one direction": {},
    "examples for tests": {"lib.rs": "mod a; #[cfg(test)] mod b;", "a.rs": "use crate::b::B;"},
    "comments": {"a.rs": "// crate::b\n/// [`crate::b`]\n/* /* nested */ crate::b */"},
    "strings": {"a.rs": 'fn f() { g("\\" crate::b", r#"" crate::b"#) }'},
    "super inside the module": {"a.rs": "mod b {} mod c { use super::b; }"},
    "another crate's module": {"a.rs": "use other::b::B;"},
    "another crate's re-export": {
        "lib.rs": "mod a; mod b; pub use other::C; fn f(_: a::A) {}",
        "a.rs": "use crate::C;",
    },
    "a constant at the root": {"lib.rs": "mod a; mod b; const N: u8 = 1; fn f(_: a::A) {}", "a.rs": "use crate::N;"},
    "a root that only re-exports": {"lib.rs": "mod a; mod b; pub use a::A; pub struct R;", "a.rs": "use crate::R;"},
    "an unused part of a glob": {"lib.rs": "mod a; mod b; pub use b::B;", "a.rs": "use crate::*; fn f(b: u8) {}"},
}


def check(files: dict[str, str]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, source in (BASE | files).items():
            file = Path(folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(source)
        command = [sys.executable, Path(__file__).with_name("circles.py"), Path(folder, "lib.rs")]
        return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)


class Circles(unittest.TestCase):
    def assert_circle(self, files: dict[str, str], *steps: str) -> None:
        result = check(files)
        self.assertEqual((result.returncode, result.stderr), (1, ""))
        for step in steps:
            self.assertIn(f"    {step}: ", result.stdout)

    def test_a_circle_is_found_however_it_is_written(self) -> None:
        for name, files in CIRCLES.items():
            with self.subTest(name):
                self.assert_circle(files, "a -> b", "b -> a")

    def test_a_long_circle_is_printed_in_its_direction(self) -> None:
        files = {"lib.rs": "mod a; mod b; mod c;", "a.rs": "use crate::c;", "c.rs": "use crate::b;"}
        self.assert_circle(files, "a -> c", "c -> b", "b -> a")

    def test_the_root_is_a_module_for_its_own_items(self) -> None:
        for root in [
            "pub struct R(a::A);",
            "use a::A; pub const fn R(_: A) {}",
            "pub trait R { fn f(_: crate::a::A); }",
        ]:
            with self.subTest(root):
                files = {"lib.rs": f"mod a; mod b; {root}", "a.rs": "use crate::R;"}
                self.assert_circle(files, "a -> crate", "crate -> a")

    def test_no_circle_is_invented(self) -> None:
        for name, files in NO_CIRCLES.items():
            with self.subTest(name):
                result = check(files)
                self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))


if __name__ == "__main__":
    unittest.main()
