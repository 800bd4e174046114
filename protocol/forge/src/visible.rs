//! What a reader sees of some Markdown, so that an edit to a hidden part is not news.
//!
//! HTML comments and unused link definitions are hidden. Spacing counts only in code. The hash is stored, so the way that
//! text is spelled out here must not change.

use std::{ops::Range, panic::catch_unwind};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const DIALECT: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_FOOTNOTES);

/// Keeps these hashes apart from those of the source, which format 1 of the store holds.
const SEED: u64 = 2;

/// A stable hash of what a reader sees.
pub fn hash(markdown: &str) -> u64 {
    // Anyone can write a comment, so one that trips the parser must not stop the reading.
    let seen = catch_unwind(|| spell_out(markdown)).unwrap_or_else(|_| markdown.into());
    xxh3_64_with_seed(seen.as_bytes(), SEED)
}

/// The source without its HTML comments. What looks like one inside code is shown, and so stays.
pub(crate) fn without_comments(markdown: &str) -> String {
    let code = catch_unwind(|| code_ranges(markdown)).unwrap_or_default();
    let mut kept = String::new();
    let mut done = 0;
    for (start, opening) in markdown.match_indices("<!--") {
        let next_code = code.get(code.partition_point(|range| range.end <= start));
        if start < done || next_code.is_some_and(|range| range.contains(&start)) {
            continue;
        }
        let Some((_, after)) = markdown[start + opening.len()..].split_once("-->") else {
            break;
        };
        kept += &markdown[done..start];
        done = markdown.len() - after.len();
    }
    kept + &markdown[done..]
}

fn code_ranges(markdown: &str) -> Vec<Range<usize>> {
    let events = Parser::new_ext(markdown, DIALECT).into_offset_iter();
    let code = events.filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    code.map(|(_, range)| range).collect()
}

/// The words, with a mark for each thing that shows and is not a word.
fn spell_out(markdown: &str) -> String {
    let source = markdown.trim_end().replace("\r\n", "\n") + "\n";
    let mut events = Parser::new_ext(&source, DIALECT);
    let mut seen = String::new();
    while let Some(event) = events.next() {
        seen += &match event {
            Event::Start(Tag::HtmlBlock) => format!(" {} ", html(&rest_of_block(&mut events))),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                mark(&format!("code {language}")) + &code(&rest_of_block(&mut events))
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => mark("code") + &code(&rest_of_block(&mut events)),
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => " ".into(),
            Event::SoftBreak | Event::HardBreak => " ".into(),
            Event::Start(tag) => mark(&name(&tag)),
            Event::End(_) => mark("end"),
            Event::Text(text) => text.into_string(),
            Event::Code(text) | Event::InlineMath(text) | Event::DisplayMath(text) => code(&text),
            Event::Html(text) | Event::InlineHtml(text) => html(&text),
            Event::FootnoteReference(label) => mark(&format!("note {label}")),
            Event::TaskListMarker(ticked) => mark(if ticked { "ticked" } else { "unticked" }),
            Event::Rule => mark("rule"),
        };
    }
    seen.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text up to the end of a block of code or HTML, which the parser gives in pieces.
fn rest_of_block(events: &mut Parser<'_>) -> String {
    let piece = |event| match event {
        Event::Text(text) | Event::Html(text) => Some(text.into_string()),
        _ => None,
    };
    events.map_while(piece).collect()
}

fn name(tag: &Tag<'_>) -> String {
    match tag {
        Tag::Link { dest_url, title, .. } => format!("link {dest_url} {title}"),
        Tag::Image { dest_url, title, .. } => format!("image {dest_url} {title}"),
        Tag::Heading { level, .. } => format!("heading {}", *level as u8),
        Tag::List(Some(first)) => format!("list {first}"),
        Tag::FootnoteDefinition(label) => format!("footnote {label}"),
        Tag::BlockQuote(_) => "quote".into(),
        Tag::Emphasis => "emphasis".into(),
        Tag::Strong => "strong".into(),
        Tag::Strikethrough => "struck".into(),
        _ => "part".into(),
    }
}

fn mark(name: &str) -> String {
    format!(" \0{name} ")
}

/// Spells out the spacing, which would otherwise be collapsed.
fn code(text: &str) -> String {
    mark(&format!(
        "`{}`",
        text.replace(' ', "\0s").replace('\t', "\0t").replace('\n', "\0n")
    ))
}

fn html(source: &str) -> String {
    let mut shown = String::new();
    let mut rest = source;
    while let Some((before, opened)) = rest.split_once("<!--")
        && let Some((_, after)) = opened.split_once("-->")
    {
        shown += before;
        rest = after;
    }
    shown += rest;
    if shown.contains("<pre") {
        code(shown.trim())
    } else {
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_to_a_hidden_part_keeps_the_hash() {
        for (before, after) in [
            ("<!-- 1 -->\nBuilt", "<!-- 2 -->\nBuilt"),
            ("Built", "<!-- a\n\nb -->Built"),
            ("Built", "Built\r\n\r\n<!-- run 2 -->\r\n"),
            ("Built it", "Built <!-- a\nb --> it <!-- c -->"),
            ("# Built", "# Built <!-- 2 -->"),
            ("- Built", "- Built\n  <!-- 2 -->"),
            ("| a |\n|---|\n| b <!-- 1 --> |", "| a |\n|---|\n| b |"),
            (
                "<details>\n<!-- 1 -->\n</details>",
                "<details>\n<!-- 2\n3 -->\n</details>",
            ),
            ("[vc]: #one:eyJhIjoxfQ==\nBuilt", "[vc]: #two:eyJhIjoyfQ==\nBuilt"),
            ("Built\n\n[//]: # (one)", "Built\n\n[//]: # (two words)"),
            ("    code", "    code\n\n<!-- 2 -->"),
            ("```\na\nb\n```", "```\r\na\r\nb\r\n```\r\n"),
        ] {
            assert_eq!(
                hash(before),
                hash(after),
                "{:?} and {:?}",
                spell_out(before),
                spell_out(after)
            );
        }
    }

    #[test]
    fn an_edit_that_shows_changes_the_hash() {
        for (before, after) in [
            ("<!-- 1 -->Built", "<!-- 1 -->Failed"),
            ("`<!-- 1 -->`", "`<!-- 2 -->`"),
            ("```\n<!-- 1 -->\n```", "```\n<!-- 2 -->\n```"),
            ("    <!-- 1 -->", "    <!-- 2 -->"),
            ("```\n[vc]: #one\n```", "```\n[vc]: #two\n```"),
            ("```\nif a:\n  b\n```", "```\nif a:\nb\n```"),
            ("<pre>\n  b\n</pre>", "<pre>\nb\n</pre>"),
            ("```\na\n```", "```suggestion\na\n```"),
            ("[log](https://a.test/1)", "[log](https://a.test/2)"),
            ("[log]\n\n[log]: https://a.test/1", "[log]\n\n[log]: https://a.test/2"),
            ("![state](red.svg)", "![state](green.svg)"),
            ("<img src=\"red.svg\">", "<img src=\"green.svg\">"),
            ("- [ ] rebase", "- [x] rebase"),
            ("Fix it", "~~Fix it~~"),
            ("- a\n- b", "- a\n  - b"),
            ("See[^1]\n\n[^1]: one", "See[^1]\n\n[^1]: two"),
            ("a <!-- one", "a <!-- two"),
            ("now here", "nowhere"),
        ] {
            assert_ne!(hash(before), hash(after), "{before:?} and {after:?}");
        }
    }

    #[test]
    fn the_spelling_that_stored_hashes_depend_on_is_fixed() {
        let markdown = "# A\n\n- [x] *b* [c](d)\n\n```e\n f\n```\n\n<br>g";
        let spelled = "@heading 1 A @end @part @part @ticked @emphasis b @end @link d c @end @end @end \
                       @code e @`@sf@n` <br>g";
        assert_eq!(spell_out(markdown), spelled.replace('@', "\0"));
    }
}
