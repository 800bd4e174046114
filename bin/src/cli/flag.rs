//! Reads a flag's value, with errors that name the flag.

use std::{collections::BTreeSet, time::Duration};

use wakeful_protocol::{Deadline, Error, RemarkOptions, duration, text};

use super::args::Remarks;

/// A flag's duration, where a bare number is seconds.
pub(super) fn seconds(flag: &str, given: Option<&str>) -> Result<Option<Duration>, Error> {
    given
        .map(|given| duration::parse(given, Some(Duration::from_secs(1))).map_err(name_source(flag)))
        .transpose()
}

pub(super) fn deadline(given: Option<&str>) -> Result<Deadline, Error> {
    given
        .map_or(Ok(Deadline::Default), str::parse)
        .map_err(name_source("--deadline"))
}

pub(super) fn logins(given: &[String]) -> BTreeSet<String> {
    let logins = given.iter().map(|login| text::trim(login).trim_start_matches('@'));
    logins.map(String::from).collect()
}

pub(super) fn remark_options(args: &Remarks) -> RemarkOptions {
    let mut options = RemarkOptions::default();
    options.ignore_authors = logins(&args.ignore_author);
    options.quote = args.quote;
    options.own = args.own;
    options.as_login.clone_from(&args.as_login);
    options
}

/// Names the flag or variable that a bad value came from.
pub(super) fn name_source(source: &str) -> impl FnOnce(Error) -> Error {
    move |error| Error::new(error.code, format!("{source}: {error}"))
}
