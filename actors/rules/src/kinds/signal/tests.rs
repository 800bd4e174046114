use wakeful_protocol::SignalSpec;

use super::*;
use crate::{examples::watch, kinds::Watch, time::at};

fn named(name: &str) -> Spec {
    Spec::Signal(SignalSpec::new(name))
}

#[test]
fn one_name_however_it_is_typed() {
    for (other, is_same) in [(" Schema-Landed\r\n", true), ("schema", false)] {
        let duplicate = watch(named("schema-landed")).duplicate_of(&watch(named(other)), &named(other));
        assert_eq!(duplicate.is_some(), is_same, "{other}");
    }
}

#[test]
fn a_name_is_one_plain_word() {
    for name in ["", "two words", "a\nb", "a”b", &"x".repeat(101)] {
        assert!(Watch::new(&named(name), &Timing::default(), at(0)).is_err(), "{name}");
    }
}
