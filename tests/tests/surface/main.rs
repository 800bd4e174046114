//! Snapshots of all that is promised to programs. A line may be added to one; a line that changes or goes is a break.

mod released;
mod vocabulary;

use std::{collections::BTreeSet, fmt::Write};

use prost::Message;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet};
use serde_json::Value;
use wakeful_actors::{Limits, Timing, tools};
use wakeful_protocol::{ErrorCode, EventType, grpc::DESCRIPTORS};
use wakeful_tests::node::Node;

#[test]
fn the_command_line() {
    fn describe(node: &Node, command: &[&str], out: &mut String) {
        let help = node.words(&[command, &["--help"]].concat()).stdout;
        writeln!(out, "$ {} --help\n{help}", [&["wakeful"], command].concat().join(" ")).unwrap();
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        let names = listed
            .filter_map(|line| line[2..].split(' ').next())
            .filter(|name| !["", "help"].contains(name));
        for name in names {
            describe(node, &[command, &[name]].concat(), out);
        }
    }
    let mut out = String::new();
    describe(&Node::stopped(), &[], &mut out);
    insta::assert_snapshot!(out);
}

#[test]
fn the_fields_of_its_json() {
    fn fields(path: &str, value: &Value, out: &mut BTreeSet<String>) {
        match value {
            Value::Object(map) => {
                for (key, value) in map {
                    fields(&format!("{path}.{key}"), value, out);
                }
            }
            Value::Array(list) if !list.is_empty() => {
                for value in list {
                    fields(&format!("{path}[]"), value, out);
                }
            }
            _ => _ = out.insert(path.into()),
        }
    }
    let (node, mut out) = (Node::started(), BTreeSet::new());
    let mut run = |name: &str, arguments: &[&str]| fields(name, &node.call(arguments).objects()[0], &mut out);
    let pull = node.github.repo("acme/app").open_pull("Fix");
    let lint = pull.head().check("lint");
    run("started", &["watch", "pr", &pull.url()]);
    node.github.atomically(|| (lint.fail(), pull.comment("bob", "hello")));
    run("wake", &["wait"]);
    run("watch", &["ls"]);
    let id = node.one(&["ls"])["id"].take();
    run(
        "watch",
        &["watch", "edit", id.as_str().unwrap(), "--note", "then merge"],
    );
    node.ok(&["watch", "ticket", &pull.url()]);
    run("ticket", &["ticket", &pull.url()]);
    run("status", &["status"]);
    run("thread", &["thread", "stop", "t"]);
    run("ui", &["ui"]);
    run("refusal", &["cancel", "nothing"]);
    run("shutdown", &["shutdown"]);
    out.extend(EventType::ALL.iter().map(|event| format!("event {event}")));
    out.extend(ErrorCode::ALL.iter().map(|code| format!("code {code}")));
    insta::assert_snapshot!(Vec::from_iter(out).join("\n"));
}

#[test]
fn the_proto() {
    fn values(scope: &str, enums: &[EnumDescriptorProto], out: &mut String) {
        for (name, value) in enums
            .iter()
            .flat_map(|one| one.value.iter().map(|value| (one.name(), value)))
        {
            writeln!(out, "{scope}{name}.{} = {}", value.name(), value.number()).unwrap();
        }
    }
    fn fields(scope: &str, messages: &[DescriptorProto], out: &mut String) {
        for message in messages {
            let scope = format!("{scope}{}.", message.name());
            for field in &message.field {
                let kind = field.type_name.as_deref().unwrap_or(field.r#type().as_str_name());
                let oneof = field
                    .oneof_index
                    .map_or("-", |at| message.oneof_decl[at as usize].name());
                writeln!(
                    out,
                    "{scope}{} = {}: {:?} {kind} {oneof}",
                    field.name(),
                    field.number(),
                    field.label()
                )
                .unwrap();
            }
            fields(&scope, &message.nested_type, out);
            values(&scope, &message.enum_type, out);
        }
    }
    let mut out = String::new();
    for file in FileDescriptorSet::decode(DESCRIPTORS)
        .unwrap()
        .file
        .iter()
        .filter(|file| file.package() == "wakeful.v1")
    {
        for (service, call) in file
            .service
            .iter()
            .flat_map(|one| one.method.iter().map(|call| (one.name(), call)))
        {
            let stream = if call.server_streaming() { "stream " } else { "" };
            writeln!(
                out,
                "{service}/{}({}) -> {stream}{}",
                call.name(),
                call.input_type(),
                call.output_type()
            )
            .unwrap();
        }
        fields("", &file.message_type, &mut out);
        values("", &file.enum_type, &mut out);
    }
    insta::assert_snapshot!(out);
}

#[test]
fn the_tools() {
    insta::assert_snapshot!(serde_json::to_string_pretty(&tools::definitions()).unwrap());
}

#[test]
fn the_settings() {
    insta::assert_snapshot!(format!("{:#?}\n{:#?}", Timing::default(), Limits::default()));
}
