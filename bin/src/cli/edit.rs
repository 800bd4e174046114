//! `watch edit`: changes a pending watch in place.

use wakeful_protocol::{Error, Timestamp, WatchOptions};

use super::{
    args::Edit,
    flag::{deadline, logins, remark_options, seconds},
    output::{Failure, Output},
    pick, show,
};
use crate::client::{Autostart, Client};

pub(super) async fn command(args: Edit, out: Output) -> Result<(), Failure> {
    let options = options(&args)?;
    let client = Client::connect(Autostart::Allowed).await?;
    let picked = pick::watch(&client, &args.id, args.thread.as_deref()).await?;
    let watch = client.edit(&picked.id, picked.only_in.as_ref(), options).await?;
    Ok(out.print(&watch, || show::edited(&watch, Timestamp::now()))?)
}

fn options(args: &Edit) -> Result<WatchOptions, Error> {
    let mut options = WatchOptions::default();
    options.note.clone_from(&args.note);
    options.every = seconds("--every", args.every.as_deref())?;
    options.deadline = deadline(args.deadline.as_deref())?;
    options.linger = seconds("--linger", args.remarks.linger.as_deref())?;
    options.on.extend(&args.events.on);
    options.ignore.extend(&args.events.ignore);
    options.remarks = remark_options(&args.remarks);
    options.unignore_authors = logins(&args.unignore_author);
    options.ignore_checks.extend(args.checks.ignore_check.clone());
    options.unignore_checks.extend(args.unignore_check.clone());
    options.fail_fast = (args.fail_fast || args.no_fail_fast).then_some(args.fail_fast);
    options.label.clone_from(&args.label);
    Ok(options)
}
