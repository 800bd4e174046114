//! Reactions to a description or a comment. They move no time, and one that is removed leaves no trace.

use jiff::Timestamp;

use super::{
    World,
    remarks::{Author, Comment},
    ticket::Ticket,
};

/// Which reaction it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emoji {
    /// 👍
    ThumbsUp,
    /// 👀
    Eyes,
    /// ❤️
    Heart,
}

pub(crate) struct Reaction {
    pub(crate) serial: u64,
    pub(crate) by: Author,
    pub(crate) emoji: Emoji,
    pub(crate) at: Timestamp,
}

impl World {
    fn new_reaction(&mut self, by: Author, emoji: Emoji) -> Reaction {
        Reaction {
            serial: self.serial(),
            by,
            emoji,
            at: self.now,
        }
    }
}

impl Ticket {
    /// Reacts to its description.
    pub fn react(&self, by: impl Into<Author>, emoji: Emoji) {
        self.github.world(|world| {
            let reaction = world.new_reaction(by.into(), emoji);
            world.tickets[self.id].reactions.push(reaction);
        });
    }

    /// Takes back every reaction of one kind to its description.
    pub fn unreact(&self, emoji: Emoji) {
        self.github
            .world(|world| world.tickets[self.id].reactions.retain(|given| given.emoji != emoji));
    }
}

impl Comment {
    /// Reacts to it.
    pub fn react(&self, by: impl Into<Author>, emoji: Emoji) {
        self.github.world(|world| {
            let reaction = world.new_reaction(by.into(), emoji);
            world.comments[self.id].reactions.push(reaction);
        });
    }
}
