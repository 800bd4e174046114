//! Every kind of answer that GitHub is known to give.

use serde_json::json;

use super::*;

fn answer(status: u16, header: Option<(&str, &str)>, body: impl ToString) -> Result<Part, Refusal> {
    let builder = header.into_iter().fold(Response::builder(), |builder, (name, value)| {
        builder.header(name, value)
    });
    classify(&builder.status(status).body(body.to_string().into()).unwrap())
}

fn refusal(status: u16, body: impl ToString) -> Refusal {
    answer(status, None, body).unwrap_err()
}

fn nodes(nodes: Value, error: Value) -> Vec<Part> {
    let asked = nodes.as_array().unwrap().len();
    answer(200, None, json!({ "data": { "nodes": nodes }, "errors": [error] }))
        .unwrap()
        .nodes(asked)
        .unwrap()
}

#[test]
fn every_spelling_of_a_rate_limit_is_one() {
    let secondary = "You have exceeded a secondary rate limit.";
    for (status, header, body) in [
        (200, None, json!({ "errors": [{ "type": "RATE_LIMIT" }] })),
        (200, None, json!({ "errors": [{ "code": "graphql_rate_limit" }] })),
        (
            200,
            Some(("x-ratelimit-remaining", "4")),
            json!({ "errors": [{ "type": "RATE_LIMITED" }] }),
        ),
        (200, None, json!({ "errors": [{ "message": secondary }] })),
        (200, None, json!({ "message": secondary })),
        (403, None, json!({ "message": secondary })),
        (403, Some(("retry-after", "5")), json!("")),
        (403, Some(("x-ratelimit-remaining", "0")), json!({})),
        (429, None, json!(null)),
        (503, Some(("retry-after", "5")), json!("")),
    ] {
        assert_eq!(
            answer(status, header, &body).unwrap_err(),
            Refusal::RateLimited,
            "{status} {body}"
        );
    }
}

#[test]
fn the_answer_that_spends_the_last_point_is_good() {
    assert!(answer(200, Some(("x-ratelimit-remaining", "0")), json!({ "data": {} })).is_ok());
}

#[test]
fn a_bad_token_is_told_by_its_status() {
    assert_eq!(refusal(401, json!({ "message": "Bad credentials" })), Refusal::BadToken);
}

#[test]
fn timeouts_and_resource_limits_ask_for_a_smaller_batch() {
    let late = json!([{ "message": "Something went wrong. This may be the result of a timeout." }]);
    let limits = json!([{ "type": "RESOURCE_LIMITS_EXCEEDED", "path": ["nodes", 0, "comments"] }]);
    for (status, body) in [
        (502, "<html>Bad Gateway</html>".into()),
        (504, String::new()),
        (502, json!({ "data": "null", "errors": late }).to_string()),
        (200, json!({ "data": null, "errors": late }).to_string()),
        (
            200,
            json!({ "data": { "nodes": [null] }, "errors": limits }).to_string(),
        ),
    ] {
        assert!(matches!(refusal(status, &body), Refusal::Failed(_)), "{status} {body}");
    }
}

#[test]
fn an_unknown_field_or_type_marks_an_older_server() {
    for error in [
        json!({ "path": ["query A", "nodes"], "extensions": { "code": "undefinedField" } }),
        json!({ "extensions": { "code": "undefinedType" } }),
        json!({ "message": "Field 'isInMergeQueue' doesn't exist on type 'PullRequest'" }),
        json!({ "message": "Cannot query field 'rules' on type 'Ref'." }),
    ] {
        assert!(
            matches!(refusal(200, json!({ "errors": [error] })), Refusal::Unsupported(_)),
            "{error}"
        );
    }
}

#[test]
fn any_other_bad_answer_fails_in_one_line_that_names_the_cause() {
    for (status, body, cause) in [
        (200, r#"{"data":{"nodes":[{"id":"#, "cut off"),
        (200, "{}", "no data"),
        (200, r#"{"data":"null"}"#, "no data"),
        (
            200,
            r#"{"data":null,"errors":[{"type":"ARGUMENT_LIMIT","path":["nodes"],"message":"101 ids"}]}"#,
            "101 ids",
        ),
        (
            200,
            r#"{"data":{"nodes":[]},"errors":[{"message":"no\npath"}]}"#,
            "no path",
        ),
        (500, r#"{"data":{}}"#, "500"),
    ] {
        assert!(
            matches!(refusal(status, body), Refusal::Failed(said) if said.contains(cause)),
            "{status} {body}"
        );
    }
}

#[test]
fn an_answer_that_is_not_from_the_api_is_an_outage() {
    for (status, body, cause) in [
        (403, r#"{"message":"IP \u001b[31mnot allowed"}"#, "IP not allowed"),
        (301, "", "301"),
        (200, "<html>Sign in to the hotel's network</html>", "proxy"),
    ] {
        assert!(
            matches!(refusal(status, body), Refusal::Outage(said) if said.contains(cause)),
            "{status} {body}"
        );
    }
}

#[test]
fn a_list_of_the_wrong_length_is_not_matched_to_ids() {
    assert!(
        answer(200, None, json!({ "data": { "nodes": [{}] } }))
            .unwrap()
            .nodes(2)
            .is_err()
    );
}

#[test]
fn a_missing_or_forbidden_node_spoils_only_itself() {
    for kind in ["NOT_FOUND", "FORBIDDEN"] {
        let parts = nodes(
            json!([7, null]),
            json!({ "type": kind, "path": ["nodes", 1], "message": "why" }),
        );
        assert_eq!(parts[0].decode_whole(), Ok(7));
        assert_eq!(
            parts[1].decode_whole::<u8>(),
            Err(ReadError::NotFound("GitHub said: why".into()).into())
        );
    }
}

#[test]
fn a_null_is_gone_only_if_github_says_so_of_that_node() {
    let parts = nodes(
        json!([null, null]),
        json!({ "type": "NOT_FOUND", "path": ["nodes", 0, "comments"] }),
    );
    for part in &parts {
        assert!(matches!(part.decode::<Value>(), Err(ReadError::Failed(_))));
    }
    assert!(matches!(parts[0].decode_whole::<Value>(), Err(Miss::Incomplete(_))));
}

#[test]
fn an_error_under_a_field_spoils_that_field() {
    let error = json!({ "type": "FORBIDDEN", "path": ["nodes", 0, "rollup", "contexts"] });
    let part = &nodes(json!([{ "rollup": null, "comments": [] }]), error)[0];
    assert!(matches!(
        part.decode_whole::<Value>(),
        Err(Miss::Incomplete(Incomplete::Partial(_)))
    ));
    assert!(part.cause_in(|field| field == "rollup").is_some());
    assert_eq!(part.cause_in(|field| field == "comments"), None);
}
