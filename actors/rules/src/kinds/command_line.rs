//! What every kind that runs a command checks of it, and how it quotes its output.

use wakeful_protocol::{CommandLine, Error, text};

const MAX_COMMAND_BYTES: usize = 16 * 1024;
const MAX_PATH_BYTES: usize = 32 * 1024;
/// How much of a run's output a cause quotes.
const MAX_QUOTED_CHARS: usize = 400;

pub(super) fn check(command: &CommandLine) -> Result<(), Error> {
    let words = &command.arguments;
    let directory = &command.directory;
    let variables = &command.variables;
    let parts = || words.iter().chain(variables.keys()).chain(variables.values());
    let is_name = |name: &String| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let problem = if words.first().is_none_or(|program| text::trim(program).is_empty()) {
        "there is no command; give one to run".into()
    } else if parts().map(|part| part.len() + 1).sum::<usize>() > MAX_COMMAND_BYTES {
        format!("a command, with its variables, has at most {MAX_COMMAND_BYTES} bytes; put it in a script")
    } else if parts().any(|part| part.contains('\0')) {
        "a command and its variables cannot hold a NUL; leave it out".into()
    } else if !variables.keys().all(is_name) {
        // It is not quoted, since a bad name may hold a value.
        "a variable's name is letters, digits and `_`, and begins with no digit".into()
    } else if directory.as_os_str().len() + command.path.as_ref().map_or(0, String::len) > MAX_PATH_BYTES {
        format!("the directory and PATH have at most {MAX_PATH_BYTES} bytes; shorten PATH")
    } else if !directory.is_absolute() || directory.to_str().is_none() {
        let directory = text::excerpt(&directory.to_string_lossy());
        format!("{directory} is not an absolute path in UTF-8; give one to run in")
    } else {
        return Ok(());
    };
    Err(Error::invalid(problem))
}

pub(super) fn tidy_label(label: &str) -> Result<Option<String>, Error> {
    if label.chars().count() > text::MAX_SNIPPET {
        return Err(Error::invalid(format!(
            "a label has at most {} characters; shorten it",
            text::MAX_SNIPPET
        )));
    }
    Ok(Some(text::one_line(label, text::MAX_SNIPPET)).filter(|label| !label.is_empty()))
}

/// Adds the end of what was printed to how a run ended.
pub(super) fn with_output(outcome: String, printed: &str) -> String {
    let printed = text::one_line(printed, usize::MAX);
    let end: String = printed
        .chars()
        .skip(printed.chars().count().saturating_sub(MAX_QUOTED_CHARS))
        .collect();
    if end.is_empty() {
        outcome
    } else {
        format!("{outcome}, with {}", text::quoted(&end, MAX_QUOTED_CHARS))
    }
}
