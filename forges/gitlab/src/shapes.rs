//! The parts that many of GitLab's answers have.

use serde::Deserialize;
use wakeful_rest::intake;
use xxhash_rust::xxh3::xxh3_64;

/// One page of a list.
#[derive(Clone, Debug, Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Page<T> {
    pub(crate) nodes: Vec<T>,
    #[serde(default, skip_serializing)]
    pub(crate) page_info: PageInfo,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct PageInfo {
    pub(crate) more: bool,
    pub(crate) cursor: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct User {
    username: String,
    #[serde(default)]
    bot: bool,
}

impl User {
    pub(crate) fn login(&self) -> String {
        intake::name(self.username.clone())
    }

    /// The service desk's bot passes on mail from anyone, so its words are a stranger's.
    pub(crate) fn is_bot(&self) -> bool {
        let is_service_desk = ["support-bot", "support_bot"]
            .iter()
            .any(|it| self.username.starts_with(it));
        self.bot && !is_service_desk
    }
}

#[derive(Clone, Debug, Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ProjectPath {
    pub(crate) full_path: String,
}

/// The number that ends a global id such as `gid://gitlab/Ci::Build/7`.
pub(crate) fn number(id: &str) -> Option<i64> {
    id.rsplit('/').next()?.parse().ok()
}

/// A hash that is the same in every release, since it is stored.
pub(crate) fn digest(value: &impl serde::Serialize) -> u64 {
    xxh3_64(&serde_json::to_vec(value).expect("plain values can be written"))
}
