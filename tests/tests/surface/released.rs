//! Today's surface has all that the released one had, whatever snapshot has been accepted since.
//!
//! `released/` holds the listings of the latest release. Both they and today's are reduced to a [`Surface`], which
//! leaves out wording and order. The other tests here, and `.ci/run` for `rust.txt`, keep today's listings true.

use std::collections::BTreeSet;

use serde_json::Value;

/// What a listing tells a program.
#[derive(Default)]
struct Surface {
    /// What a program may use. None may go.
    offers: BTreeSet<String>,
    /// An offer, and what a program must do to use it. A released offer may gain none.
    demands: BTreeSet<(String, String)>,
}

impl Surface {
    fn offer(&mut self, what: impl Into<String>) {
        self.offers.insert(what.into());
    }

    fn demand(&mut self, offer: &str, what: &str) {
        self.demands.insert((offer.into(), what.into()));
    }
}

struct Listing {
    released: &'static str,
    today: &'static str,
    read: fn(&str) -> Surface,
}

macro_rules! listing {
    ($folder:literal, $file:literal, $read:ident) => {
        Listing {
            released: include_str!(concat!("released/", $file)),
            today: include_str!(concat!($folder, $file)),
            read: $read,
        }
    };
}

const COMMAND_LINE: Listing = listing!("snapshots/", "surface__the_command_line.snap", command_line);
const JSON: Listing = listing!("snapshots/", "surface__the_fields_of_its_json.snap", lines);
const PROTO: Listing = listing!("snapshots/", "surface__the_proto.snap", lines);
const SETTINGS: Listing = listing!("snapshots/", "surface__the_settings.snap", settings);
const TOOLS: Listing = listing!("snapshots/", "surface__the_tools.snap", tools);
const RUST: Listing = listing!("", "rust.txt", rust);

impl Listing {
    /// How `later` would break a program that was written for the release.
    fn breaks(&self, later: &str) -> Vec<String> {
        let released = (self.read)(without_header(self.released));
        let later = (self.read)(without_header(later));
        let lost = released
            .offers
            .difference(&later.offers)
            .map(|offer| format!("lost: {offer}"));
        let demanded = later
            .demands
            .difference(&released.demands)
            .filter(|(offer, _)| released.offers.contains(offer));
        lost.chain(demanded.map(|(offer, what)| format!("{offer} now demands {what}")))
            .collect()
    }

    /// The breaks, had the first `old` in the released listing become `new`.
    fn breaks_after(&self, old: &str, new: &str) -> Vec<String> {
        assert!(self.released.contains(old), "the listing has no {old:?}");
        self.breaks(&self.released.replacen(old, new, 1))
    }
}

fn without_header(snapshot: &str) -> &str {
    snapshot.split_once("\n---\n").map_or(snapshot, |(_, body)| body)
}

fn lines(listing: &str) -> Surface {
    Surface {
        offers: listing.lines().map(String::from).collect(),
        ..Surface::default()
    }
}

/// Their names, each under its table.
fn settings(listing: &str) -> Surface {
    let mut surface = Surface::default();
    let mut table = "";
    for line in listing.lines() {
        if let Some(name) = line.strip_suffix(" {") {
            table = name;
        } else if let Some((name, _default)) = line.trim().split_once(':') {
            surface.offer(format!("{table}.{name}"));
        }
    }
    surface
}

fn command_line(listing: &str) -> Surface {
    let mut surface = Surface::default();
    for page in format!("\n{listing}").split("\n$ ").skip(1) {
        let (command, help) = page.split_once(" --help\n").unwrap();
        surface.offer(command);
        let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap();
        for required in usage.split(' ').filter(|word| word.starts_with(['<', '-'])) {
            surface.demand(command, required.trim_end_matches('.'));
        }
        for (position, entry) in entries(help, "Arguments").iter().enumerate() {
            let name = entry.split(' ').next().unwrap();
            let argument = format!(
                "{command} argument {position} {}",
                name.trim_matches(['<', '>', '[', ']', '.'])
            );
            if name.ends_with("...") {
                surface.offer(format!("{argument}, repeated"));
            }
            offer_with_choices(&mut surface, argument, entry);
        }
        for entry in entries(help, "Options") {
            let spelling = entry.split("  ").next().unwrap();
            let (short, long) = spelling.split_once(", ").unwrap_or(("", spelling));
            if !short.is_empty() {
                surface.offer(format!("{command} {short} for {long}"));
            }
            offer_with_choices(&mut surface, format!("{command} {long}"), &entry);
        }
    }
    surface
}

/// The entries under each heading that begins with `heading`, unwrapped.
fn entries(help: &str, heading: &str) -> Vec<String> {
    // A flag with no short form is indented this far, and what an entry wraps onto further lines is indented more.
    const MAX_INDENT: usize = 6;
    let mut entries: Vec<String> = Vec::new();
    let mut is_under_heading = false;
    for line in help.lines().filter(|line| !line.is_empty()) {
        let text = line.trim_start();
        match line.len() - text.len() {
            0 => is_under_heading = line.starts_with(heading) && line.ends_with(':'),
            _ if !is_under_heading => {}
            1..=MAX_INDENT => entries.push(format!("{text} ")),
            _ => entries.last_mut().unwrap().push_str(&format!(" {text}")),
        }
    }
    entries
}

fn offer_with_choices(surface: &mut Surface, name: String, entry: &str) {
    let entry = entry.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((_, rest)) = entry.split_once("[possible values: ") {
        surface.demand(&name, "one of a list of values");
        for choice in rest.split(']').next().unwrap().split(", ") {
            surface.offer(format!("{name} = {choice}"));
        }
    }
    surface.offer(name);
}

fn tools(listing: &str) -> Surface {
    let mut surface = Surface::default();
    for tool in serde_json::from_str::<Vec<Value>>(listing).unwrap() {
        let name = tool["name"].as_str().unwrap();
        surface.offer(format!("{name} has the effect {}", tool["effect"]));
        schema(&mut surface, name, &tool["input_schema"]);
    }
    surface
}

fn schema(surface: &mut Surface, path: &str, value: &Value) {
    surface.offer(path);
    for (keyword, value) in value.as_object().unwrap() {
        match keyword.as_str() {
            "description" | "title" => {}
            "items" => schema(surface, &format!("{path}[]"), value),
            "properties" => {
                for (name, property) in value.as_object().unwrap() {
                    schema(surface, &format!("{path}.{name}"), property);
                }
            }
            "required" => {
                for name in value.as_array().unwrap() {
                    surface.demand(path, &name.to_string());
                }
            }
            "enum" => {
                surface.demand(path, "one of a list of values");
                for choice in value.as_array().unwrap() {
                    surface.offer(format!("{path} = {choice}"));
                }
            }
            _ => {
                surface.offer(format!("{path} has the {keyword} {value}"));
                surface.demand(path, &format!("the {keyword} {value}"));
            }
        }
    }
}

/// Each line under its item, and under its variant or its `impl` if it has one.
fn rust(listing: &str) -> Surface {
    let mut surface = Surface::default();
    let mut item = "";
    let mut scope = String::new();
    let mut lines = listing.lines();
    while let Some(line) = lines.next() {
        let Some(line) = line.strip_prefix("    ") else {
            item = line;
            scope.clear();
            surface.offer(item);
            continue;
        };
        let mut line = line.to_owned();
        let is_method = line.starts_with("fn ");
        let is_constant = line.starts_with("pub const ") && line.contains(" = ");
        while (is_method || is_constant) && !line.ends_with([';', '}']) {
            line += lines.next().unwrap().strip_prefix("   ").unwrap();
        }
        let line = plain_rust(&line, item);
        if is_method {
            let signature = line.trim_end_matches(" { ... }").trim_end_matches(';');
            surface.offer(format!("{item}: {signature}"));
            if line.ends_with(';') {
                surface.demand(item, signature);
            }
        } else if is_constant {
            // Its value is wording.
            surface.offer(format!(
                "{item}: {}",
                line.split(" = ").next().unwrap().replace("'static ", "")
            ));
        } else if line.starts_with('}') {
            scope.clear();
        } else if line.starts_with("impl") || is_variant_with_fields(&line) {
            surface.offer(format!("{item}: {line}"));
            scope = line;
        } else if !line.starts_with("//") {
            surface.offer(format!("{item}: {scope} {line}"));
        }
    }
    surface
}

fn is_variant_with_fields(line: &str) -> bool {
    line.starts_with(char::is_uppercase) && line.ends_with('{')
}

/// Undoes what rustdoc varies: it wraps a long signature, and spells out `Self` in an item from another crate.
fn plain_rust(line: &str, item: &str) -> String {
    let name = item.rsplit("::").next().unwrap();
    line.replace("( ", "(").replace(", )", ")").replace("Self", name)
}

#[test]
fn nothing_that_was_released_is_lost() {
    for listing in [COMMAND_LINE, JSON, PROTO, SETTINGS, TOOLS, RUST] {
        let breaks = listing.breaks(listing.today);
        assert!(
            breaks.is_empty(),
            "this breaks programs that work with a release:\n{}",
            breaks.join("\n")
        );
    }
}

#[test]
fn a_loss_or_a_new_demand_is_a_break() {
    for (listing, old, new, expected) in [
        (COMMAND_LINE, "$ wakeful ack ", "$ wakeful accept ", "lost: wakeful ack"),
        (
            COMMAND_LINE,
            "--on <EVENT>",
            "--on <NAME>",
            "lost: wakeful watch pr --on <EVENT>",
        ),
        (
            COMMAND_LINE,
            "-y, --yes",
            "    --yes",
            "lost: wakeful setup -y for --yes",
        ),
        (
            COMMAND_LINE,
            "trusted, all, none]",
            "trusted, all]",
            "lost: wakeful watch pr --quote <WHOM> = none",
        ),
        (
            COMMAND_LINE,
            "bash, elvish",
            "bash",
            "lost: wakeful completions argument 0 SHELL = elvish",
        ),
        (
            COMMAND_LINE,
            "  [TARGET]...  A",
            "  [TARGET]  A",
            "lost: wakeful watch pr argument 0 TARGET, repeated",
        ),
        (
            COMMAND_LINE,
            "[OPTIONS] [SHA]",
            "[OPTIONS] <SHA>",
            "wakeful watch ci now demands <SHA>",
        ),
        (JSON, "event behind\n", "", "lost: event behind"),
        (
            PROTO,
            "Wake.id = 1",
            "Wake.id = 9",
            "lost: Wake.id = 1: Optional TYPE_STRING -",
        ),
        (SETTINGS, "reread:", "read_again:", "lost: Timing.reread"),
        (TOOLS, "\"watch_ci\"", "\"watch_commit\"", "lost: watch_ci"),
        (
            TOOLS,
            "\"noDeadline\"",
            "\"forever\"",
            "lost: watch_pull_request.noDeadline",
        ),
        (TOOLS, "\"account\",", "", "lost: watch_pull_request.own = \"account\""),
        (
            TOOLS,
            "\"integer\"",
            "\"string\"",
            "lost: watch_pull_request.lingerSeconds has the type \"integer\"",
        ),
        (
            TOOLS,
            "\"required\": []",
            "\"required\": [\"url\"]",
            "watch_pull_request now demands \"url\"",
        ),
        (
            RUST,
            "    impl Copy for Access\n",
            "",
            "lost: wakeful_protocol::Access: impl Copy for Access",
        ),
        (
            RUST,
            "Stalled {\n    head: String,",
            "Stalled {",
            "lost: wakeful_protocol::EventKind: Stalled { head: String,",
        ),
        (
            RUST,
            "bool> { ... }",
            "bool>;",
            "wakeful_actors::Host now demands fn withdraw<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, bool>",
        ),
    ] {
        let breaks = listing.breaks_after(old, new);
        assert!(
            breaks.iter().any(|found| found == expected),
            "{expected} is not among {breaks:#?}"
        );
    }
}

#[test]
fn an_addition_or_new_wording_is_no_break() {
    for (listing, old, new) in [
        (
            COMMAND_LINE,
            "Wake at the first failure",
            "Do not wait\n                       --for the rest",
        ),
        (
            COMMAND_LINE,
            "      --fail-fast ",
            "      --new <N>  New\n  -f, --fail-fast ",
        ),
        (COMMAND_LINE, "bash, elvish", "bash, nu,\n            elvish"),
        (JSON, "event behind\n", "event behind\nevent deployed\n"),
        (SETTINGS, "    reread:", "    new: 1s,\n    reread:"),
        (TOOLS, "Never expire.", "Go on for ever."),
        (
            TOOLS,
            "\"noDeadline\"",
            "\"new\": {\"type\": \"string\"}, \"noDeadline\"",
        ),
        (TOOLS, "\"account\",", "\"account\", \"new\","),
        (RUST, "    Full,\n", "    Full,\n    New {\n    field: u8,\n    },\n"),
        (
            RUST,
            "    pub skipped: u32,\n",
            "    pub skipped: u32,\n    pub new: u32,\n",
        ),
        (RUST, "    // Provided methods\n", "    fn new(&self) { ... }\n"),
        (RUST, "do not sleep or poll", "never poll"),
        (
            RUST,
            "events: Vec<EventKind>) -> Self",
            "events: Vec<EventKind>, ) -> News",
        ),
    ] {
        assert_eq!(listing.breaks_after(old, new), [""; 0], "{new}");
    }
}
