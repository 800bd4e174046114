//! Hides what looks like a credential, going by its own form or by the name before it.

use std::ops::Range;

const MASK: &str = "***";

/// The starts of tokens, each with the least number of characters that follow it.
#[rustfmt::skip]
const PREFIXES: &[(&str, usize)] = &[
    ("ghp_", 16), ("gho_", 16), ("ghu_", 16), ("ghs_", 16), ("ghr_", 16), ("github_pat_", 16),
    ("glpat-", 16), ("gldt-", 16), ("glrt-", 16), ("glcbt-", 16), ("glptt-", 16), ("gloas-", 16),
    ("xoxa-", 10), ("xoxb-", 10), ("xoxe-", 10), ("xoxp-", 10), ("xoxr-", 10), ("xoxs-", 10), ("xapp-", 10),
    ("npm_", 30), ("pypi-", 30), ("sk-", 20), ("sk_live_", 16), ("rk_live_", 16), ("hf_", 30), ("AIza", 30),
    ("dckr_pat_", 16),
];

const SECRET_NAME_ENDS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "key",
    "credential",
    "credentials",
    "auth",
];
const MIN_OPAQUE_BYTES: usize = 16;
/// A longer candidate is masked whatever it is made of, so that no long run is scanned again from each of its words.
const MAX_INNOCENT_BYTES: usize = 256;

/// Replaces what looks like a token, a password or a private key with `***`. Hashes, ids and paths stay.
pub fn mask_tokens(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut key_block = KeyBlock::default();
    for line in text.split_inclusive('\n') {
        if !key_block.hides(line) {
            mask_line(line, &mut masked);
        }
    }
    masked
}

/// Follows a private key over its lines, which would not look like a key apart.
#[derive(Default)]
pub(super) struct KeyBlock {
    is_open: bool,
}

impl KeyBlock {
    /// Reads the next line, and says whether it is the rest of a key. The key's first line stands for all of it.
    pub(super) fn hides(&mut self, line: &str) -> bool {
        if self.is_open && line.contains("-----END") {
            self.is_open = false;
            return true;
        }
        if self.is_open && is_key_body(line) {
            return true;
        }
        self.is_open = line.contains("PRIVATE KEY")
            && line
                .rfind("-----BEGIN")
                .is_some_and(|begin| !line[begin..].contains("-----END"));
        false
    }
}

/// A tool may put its own prefix before each line of a key, and quotes around it.
fn is_key_body(line: &str) -> bool {
    let longest = line
        .as_bytes()
        .split(|&byte| !is_base64(byte))
        .map(<[u8]>::len)
        .max()
        .unwrap_or(0);
    let line = line.trim();
    longest >= MIN_OPAQUE_BYTES
        || line.bytes().all(is_base64)
        || line.ends_with('=') && longest >= 4 && !line.ends_with("===")
        || ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"]
            .iter()
            .any(|header| line.contains(header))
}

fn mask_line(line: &str, masked: &mut String) {
    let mut copied = 0;
    let mut at = 0;
    while at < line.len() {
        match secret_at(line, at) {
            Some(secret) => {
                masked.push_str(&line[copied..secret.start]);
                masked.push_str(MASK);
                copied = secret.end;
                at = secret.end;
            }
            None => at += 1,
        }
    }
    masked.push_str(&line[copied..]);
}

/// The secret that starts at `at`, or that the punctuation at `at` introduces.
fn secret_at(line: &str, at: usize) -> Option<Range<usize>> {
    let (before, rest) = line.split_at_checked(at)?;
    let found = match rest.as_bytes()[0] {
        b'-' => private_key(rest),
        b':' if rest.starts_with("://") => url_password(rest),
        b':' | b'=' => named_value(before, rest),
        byte if byte.is_ascii_alphabetic() && starts_word(before) => token(rest),
        _ => None,
    }?;
    Some(at + found.start..at + found.end)
}

/// An escape such as `\n` or `%3A` ends in a letter or digit, and still ends a word.
fn starts_word(before: &str) -> bool {
    match before.as_bytes() {
        [] | [.., b'\\', _] | [.., b'%', _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

fn private_key(text: &str) -> Option<Range<usize>> {
    let (label, _) = text.strip_prefix("-----BEGIN")?.split_once("-----")?;
    if !label.contains("PRIVATE KEY") {
        return None;
    }
    let after = text.split_once("-----END").and_then(|(_, end)| end.split_once("-----"));
    Some(0..after.map_or(text.trim_end().len(), |(_, after)| text.len() - after.len()))
}

fn token(text: &str) -> Option<Range<usize>> {
    let dotted = || leading(text, |byte| is_token_byte(byte) || byte == b'.').trim_end_matches('.');
    if text.starts_with("eyJ") {
        let jwt = dotted();
        return (jwt.len() >= 20 && jwt.contains('.') || jwt.len() > MAX_INNOCENT_BYTES).then_some(0..jwt.len());
    }
    if text.starts_with("AKIA") || text.starts_with("ASIA") {
        let id = leading(text, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
        return (id.len() == 20).then_some(0..id.len());
    }
    if let Some(path) = text.strip_prefix("hooks.slack.com/services/") {
        let start = text.len() - path.len();
        return Some(start..start + leading(path, is_base64).len());
    }
    if let Some(value) = text.strip_prefix("Bearer ") {
        let start = text.len() - value.len();
        let value = leading(value, is_value_byte);
        return is_opaque(value).then_some(start..start + value.len());
    }
    let (prefix, least) = PREFIXES.iter().find(|(prefix, _)| text.starts_with(prefix))?;
    let token = if prefix.starts_with('g') {
        dotted()
    } else {
        leading(text, is_token_byte)
    };
    let body = &token[prefix.len()..];
    (body.len() >= *least && !is_words(body)).then_some(0..token.len())
}

/// The password in `://user:password@host`, or a token in the user's place.
fn url_password(text: &str) -> Option<Range<usize>> {
    let start = "://".len();
    let authority = leading(&text[start..], |byte| {
        !byte.is_ascii_whitespace() && !b"/\"<>".contains(&byte)
    });
    let (login, _) = authority.rsplit_once('@')?;
    match login.split_once(':') {
        Some((user, _)) if !is_opaque(user) => Some(start + user.len() + 1..start + login.len()),
        None if !is_opaque(login) => None,
        _ => Some(start..start + login.len()),
    }
}

/// The value after the `=` or `:` that `text` starts with, if the name that ends `before` says it is secret.
fn named_value(before: &str, text: &str) -> Option<Range<usize>> {
    if text.starts_with("::") || before.ends_with(':') {
        return None;
    }
    let before = before.trim_end_matches([' ', '"', '\'', '\\']);
    let outside = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    let name = before[outside.len()..].to_ascii_lowercase();
    let mut rest = text[1..].trim_start_matches([' ', '"', '\'', '\\', '>', '[']);
    let mut is_certain = outside.ends_with(['?', '&', ';']) && (name == "sig" || name.ends_with("signature"));
    let is_header = name.ends_with("authorization");
    if is_header
        && let Some((scheme, credentials)) = rest.split_once(' ')
        && ["bearer", "basic", "token"]
            .iter()
            .any(|known| scheme.eq_ignore_ascii_case(known))
    {
        rest = credentials.trim_start_matches(' ');
        is_certain = true;
    }
    if !(is_certain || is_header || is_secret_name(&name)) {
        return None;
    }
    let value = leading(rest, is_value_byte);
    let start = text.len() - rest.len();
    let is_call = rest[value.len()..].starts_with('(');
    // As in `Unexpected token: TemplateLiteral`.
    let is_prose = text.starts_with(": ") && is_type_name(value);
    let is_secret = is_certain || value.len() > MAX_INNOCENT_BYTES || is_opaque(value) && !is_call && !is_prose;
    (is_secret && !value.is_empty()).then_some(start..start + value.len())
}

fn is_secret_name(name: &str) -> bool {
    // Caches, maps and tables have keys too.
    let is_other_key = name.ends_with("key")
        && ![
            "api", "access", "secret", "private", "sign", "auth", "deploy", "encrypt", "license", "account", "master",
        ]
        .iter()
        .any(|kind| name.contains(kind));
    !is_other_key && SECRET_NAME_ENDS.iter().any(|end| name.ends_with(end))
}

fn is_type_name(value: &str) -> bool {
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    value.bytes().all(|byte| byte.is_ascii_alphabetic()) && (1..=value.len() / 4).contains(&capitals)
}

fn is_opaque(value: &str) -> bool {
    let is_path = value.starts_with(['/', '.', '~']) && value.split('/').all(|part| part.len() < MIN_OPAQUE_BYTES * 2);
    value.len() >= MIN_OPAQUE_BYTES && !is_path && !is_words(value)
}

/// Whether it is several short words of one case, as in `config_user_agent` or `upload-action-v2`.
fn is_words(text: &str) -> bool {
    let is_word = |part: &str| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_one_case = letters.bytes().all(|byte| byte.is_ascii_lowercase())
            || letters.bytes().all(|byte| byte.is_ascii_uppercase());
        is_one_case && letters.len() < MIN_OPAQUE_BYTES && part.len() - letters.len() <= 4
    };
    text.len() <= MAX_INNOCENT_BYTES && text.split(['_', '-', '.', '/']).all(is_word)
}

/// The longest start of `text` that `allowed` accepts. It has to treat all bytes outside ASCII alike.
fn leading(text: &str, allowed: impl Fn(u8) -> bool) -> &str {
    &text[..text.bytes().take_while(|&byte| allowed(byte)).count()]
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

fn is_value_byte(byte: u8) -> bool {
    is_base64(byte)
        || matches!(
            byte,
            b'_' | b'-' | b'.' | b'~' | b'%' | b'!' | b'@' | b'#' | b'$' | b'^' | b'*'
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Put together at run time, so that no secret scanner takes this file for a leak.
    fn filled(template: &str) -> String {
        template
            .replace("{}", &"q7Zx".repeat(9))
            .replace("{id}", &"Q7ZX".repeat(4))
            .replace("{key}", "PRIVATE KEY")
    }

    #[test]
    fn tokens_are_masked() {
        let cases = [
            ("use ghp_{}.", "use ***."),
            ("é github_pat_11_{} é", "é *** é"),
            ("ghs_123_eyJ{}.eyJ{}.a-{} expired", "*** expired"),
            (
                "glpat-{} xoxb-12-{} npm_{} pypi-{} sk-ant-api03-{}",
                "*** *** *** *** ***",
            ),
            ("id AKIA{id},", "id ***,"),
            (r"a\neyJ{}.{}.{}", r"a\n***"),
            ("-H 'Authorization: Basic dTpw'", "-H 'Authorization: Basic ***'"),
            (
                r#"{"authorization": "Bearer {}"}"#,
                r#"{"authorization": "Bearer ***"}"#,
            ),
            ("postgres://app:p@ss@db/main", "postgres://app:***@db/main"),
            ("https://{}@example.com", "https://***@example.com"),
            (
                "/log?sv=1&sig=a%2Bb&X-Amz-Signature=0f&x=1",
                "/log?sv=1&sig=***&X-Amz-Signature=***&x=1",
            ),
            ("DEPLOY_TOKEN={} make", "DEPLOY_TOKEN=*** make"),
            ("api_key: '{}'", "api_key: '***'"),
            (
                "a\n-----BEGIN RSA {key}-----\n{}\nAb==\n-----END RSA {key}-----\nb",
                "a\n***\nb",
            ),
            (
                r#""-----BEGIN {key}-----\n{}\n-----END {key}-----" is bad"#,
                r#""***" is bad"#,
            ),
        ];
        for (text, masked) in cases {
            assert_eq!(mask_tokens(&filled(text)), masked);
        }
    }

    #[test]
    fn hashes_paths_and_names_survive() {
        let cases = [
            "HEAD is at 0123456789abcdef0123456789abcdef01234567",
            "request 123e4567-e89b-12d3-a456-426614174000",
            "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
            "cache-key: linux-0123456789abcdef0123456789abcdef",
            "SSH_PRIVATE_KEY=/home/runner/.ssh/id_ed25519",
            "test_ghp_prefix_is_masked_in_every_line FAILED",
            "auth::token::Refreshes2TimesBeforeExpiry",
            "npm_config_user_agent_is_set_by_the_runner task-runner-with-a-long-name",
            "Unexpected token: TemplateLiteralHead",
            "token = fetchInstallationToken2(app)",
            "ssh://git@example.com:22/a and http://localhost:80/a@b",
        ];
        for text in cases {
            assert_eq!(mask_tokens(text), text);
        }
    }
}
