//! Resolvers for what a job says of itself.

use super::{
    paging::{Key, connection},
    value::{Ask, Out, constant, object, wrapper},
};
use crate::github::{
    Conclusion,
    world::output::{Annotation, Output},
};

pub(super) fn output_field<'w>(output: &'w Output, ask: &Ask) -> Option<Out<'w>> {
    let keys = || (0..).map(Key::serial);
    Some(match ask.field {
        "title" => output.title.as_ref().into(),
        "summary" => output.summary.as_ref().into(),
        "steps" => connection("CheckStepConnection", ask, keys().zip(&output.steps), step),
        "annotations" => connection(
            "CheckAnnotationConnection",
            ask,
            keys().zip(&output.annotations),
            annotation,
        ),
        _ => return None,
    })
}

fn step((name, conclusion): &(String, Conclusion)) -> Out<'_> {
    object("CheckStep", move |ask| match ask.field {
        "name" => Some(name.into()),
        "conclusion" => Some(constant(conclusion).into()),
        _ => None,
    })
}

fn annotation(row: &Annotation) -> Out<'_> {
    object("CheckAnnotation", move |ask| {
        Some(match ask.field {
            "annotationLevel" => constant(row.level).into(),
            "path" => (&row.path).into(),
            "title" => Out::Null,
            "message" => (&row.message).into(),
            "location" => wrapper("CheckAnnotationSpan", "start", || {
                wrapper("CheckAnnotationPosition", "line", || row.line.into())
            }),
            _ => return None,
        })
    })
}
