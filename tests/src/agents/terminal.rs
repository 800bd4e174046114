//! A [`Terminal`]: a program that believes a person is at the keyboard.

use std::{
    fs::File,
    io::{self, PipeWriter, Write},
    iter,
    process::Command,
};

use crate::node::{Node, Running};

/// Dropping it hangs up on the program.
pub(super) struct Terminal {
    keyboard: PipeWriter,
    _script: Running,
}

impl Terminal {
    /// Runs `command`'s program and arguments in the node's environment. What it draws goes to `screen` in the home.
    pub(super) fn open(node: &Node, command: &Command) -> Self {
        let words = iter::once(command.get_program()).chain(command.get_args());
        let words: Vec<_> = words.map(|word| format!("'{}'", word.display())).collect();
        let line = format!("stty rows 40 cols 120; exec {}", words.join(" "));
        let (keys, keyboard) = io::pipe().unwrap();
        let screen = File::create(node.work().with_file_name("screen")).unwrap();
        let mut script = node.program("script");
        script.args(["-qec", &line, "/dev/null"]).env("TERM", "xterm-256color");
        Self {
            keyboard,
            _script: Running::new(script.stdin(keys).stdout(screen)),
        }
    }

    pub(super) fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }
}
