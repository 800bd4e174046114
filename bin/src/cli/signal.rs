//! `signal`: sends one to a thread.

use wakeful_protocol::{Error, Signal, text};

use super::{
    args,
    output::{Failure, Output},
};
use crate::{
    client::{Autostart, Client},
    hosts::caller,
};

pub(super) async fn command(args: args::Signal, out: Output) -> Result<(), Failure> {
    let no_thread = || Error::invalid("there is no thread to signal; name one with --thread or WAKEFUL_THREAD");
    let thread = caller::of_shell(args.thread.as_deref())?.ok_or_else(no_thread)?.thread;
    let name = text::excerpt(&args.name);
    let mut signal = Signal::new(args.name);
    signal.text = args.message.unwrap_or_default();
    let receipt = Client::connect(Autostart::Allowed)
        .await?
        .signal(&thread, signal)
        .await?;
    Ok(out.print(&receipt, || match &receipt.watch {
        Some(watch) => format!("The signal {name} has fired the watch {watch} of thread {thread}."),
        None => format!("Thread {thread} is not watching {name}, so the signal is kept for its next watch on that."),
    })?)
}
