//! Stands in for a runner of Gitea Actions. It runs nothing, and reports through the protocol that a runner uses.

use serde_json::{Value, json};

use super::{Project, text, until};

impl Project<'_> {
    /// Takes the next job that `runs-on: rig`, and fails its first step with this output.
    pub async fn fail_next_job(&self, output: &[&str]) {
        let ask = async |method: &str, headers: &[(&str, &str)], body: Value| {
            let route = format!("POST /api/actions/runner.v1.RunnerService/{method}");
            self.gitea.send_json(&route, headers, &body).await.unwrap()
        };
        let invitation = self.call("owner", "POST /actions/runners/registration-token", Value::Null);
        let application = json!({"name": "rig", "labels": ["rig"], "token": invitation.await["token"]});
        let runner = ask("Register", &[], application).await["runner"].take();
        let login = [
            ("x-runner-uuid", &*text(&runner["uuid"])),
            ("x-runner-token", &*text(&runner["token"])),
        ];
        let mut task = Value::Null;
        until("a job is queued", async || {
            task = ask("FetchTask", &login, json!({})).await["task"]["id"].clone();
            !task.is_null()
        })
        .await;
        let now = jiff::Timestamp::now();
        let rows: Vec<_> = output
            .iter()
            .map(|line| json!({"time": now, "content": line}))
            .collect();
        ask(
            "UpdateLog",
            &login,
            json!({"taskId": task, "rows": rows, "noMore": true}),
        )
        .await;
        let step = json!({"result": "RESULT_FAILURE", "logLength": rows.len()});
        let state = json!({"id": task, "result": "RESULT_FAILURE", "stoppedAt": now, "steps": [step]});
        ask("UpdateTask", &login, json!({"state": state})).await;
    }
}
