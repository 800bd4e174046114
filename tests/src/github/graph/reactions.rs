//! Resolvers for reactions.

use super::{
    paging::{Key, connection},
    value::{Ask, Out, constant, list, object, wrapper},
};
use crate::github::{
    Emoji,
    world::{reactions::Reaction, remarks::Account},
};

/// Answers `reactions` and `reactionGroups`.
pub(super) fn reaction_field<'w>(given: &'w [Reaction], ask: &Ask) -> Option<Out<'w>> {
    Some(match ask.field {
        "reactions" => {
            let rows = given.iter().map(|row| (Key::serial(row.serial), row));
            connection("ReactionConnection", ask, rows, reaction)
        }
        // GitHub lists the empty groups too.
        "reactionGroups" => list([Emoji::ThumbsUp, Emoji::Heart, Emoji::Eyes].map(|emoji| group(given, emoji))),
        _ => return None,
    })
}

fn group(given: &[Reaction], emoji: Emoji) -> Out<'_> {
    let count = given.iter().filter(|row| row.emoji == emoji).count();
    let first = given.iter().find(|row| row.emoji == emoji).map(|row| row.at);
    object("ReactionGroup", move |ask| match ask.field {
        "content" => Some(constant(emoji).into()),
        "createdAt" => Some(first.map_or(Out::Null, Into::into)),
        "reactors" => Some(wrapper("ReactorConnection", "totalCount", move || count.into())),
        _ => None,
    })
}

fn reaction(row: &Reaction) -> Out<'_> {
    object("Reaction", move |ask| {
        Some(match ask.field {
            "id" => format!("REA_{}", row.serial).into(),
            "content" => constant(row.emoji).into(),
            "createdAt" => row.at.into(),
            "user" => match &row.by.account {
                Account::User(login) => wrapper("User", "login", move || login.into()),
                // Only here is a bot a user, with its suffix.
                Account::Bot(login) => wrapper("User", "login", move || format!("{login}[bot]").into()),
                Account::Deleted => Out::Null,
            },
            _ => return None,
        })
    })
}
