//! The end of a long command, a deployment, a release and a signal, as lines of a wake.

use std::time::Duration;

use wakeful_protocol::{
    Deployment, DeploymentState, Finished, Release, Sender, Signalled, WatchView, duration, text, text::short_sha,
};

use super::quote::{MAX_LINK, fenced, link, quote};

pub(super) fn finished(end: &Finished) -> String {
    let time = duration::approximate(Duration::from_secs(end.seconds));
    let mut lines = vec![match (end.code, end.signal) {
        (Some(0), _) => format!("It succeeded after {time}."),
        (Some(code), _) => format!("It failed with status {code} after {time}."),
        (None, Some(signal)) => format!("It was killed by signal {signal} after {time}."),
        (None, None) => return format!("It has ended, {time} after the watch began. Its status cannot be known."),
    }];
    if end.text.is_empty() {
        lines.push("It printed nothing.".into());
        return lines.join(" ");
    }
    lines.push(fenced(&end.text));
    let log = end.log.as_deref().map(|path| text::one_line(path, MAX_LINK));
    lines.extend(log.map(|path| format!("Its output is in {path}")));
    lines.join("\n")
}

/// For a long command that has no status. The first line of `account` says why, and the rest is its output.
pub(super) fn cut_short(heading: &str, account: &str, watch: &WatchView) -> String {
    let (why, output) = account.split_once('\n').unwrap_or((account, ""));
    let sentence = format!("{heading}: {}.", text::one_line(why, MAX_LINK));
    if output.is_empty() {
        return sentence;
    }
    format!(
        "{sentence}\n{}\n`wakeful logs {}` shows all its output.",
        fenced(output),
        watch.id
    )
}

pub(super) fn deployed(deployment: &Deployment) -> String {
    let how = match deployment.state {
        DeploymentState::Success => "succeeded",
        DeploymentState::Failure => "failed",
        _ => "ended in an error",
    };
    let said = deployment.description.as_deref().filter(|said| !said.is_empty());
    format!(
        "The deployment of {} to {} {how}{}{}",
        short_sha(&deployment.head),
        quote(&deployment.environment),
        said.map_or_else(|| ".".into(), |said| format!(": {}", quote(said))),
        link(deployment.url.as_deref())
    )
}

pub(super) fn released(release: &Release) -> String {
    let what = if release.prerelease { "prerelease" } else { "release" };
    format!("The {what} {} is out.{}", quote(&release.tag), link(Some(&release.url)))
}

pub(super) fn signalled(signal: &Signalled) -> String {
    let from = match signal.sender {
        Sender::Agent => format!("from the agent of thread {}", quote(&signal.from)),
        Sender::Url => "through its URL".into(),
        _ => "through the command line or the API".into(),
    };
    if signal.text.is_empty() {
        return format!("The signal came {from}, with no message.");
    }
    format!("The signal came {from}, with this message:\n{}", fenced(&signal.text))
}
