//! Puts a runtime together.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::Timestamp;
use wakeful_forge::Connector;
use wakeful_github::{GhLogin, GitHub, GitHubAccess, HttpTransport, Transport};
use wakeful_protocol::{Error, Kind, Route, WatchOptions};
use wakeful_rules::{
    settings::{Limits, Timing},
    watch::check_defaults,
    wording,
    wording::{News, Wording},
};
use wakeful_storage::{
    MemoryStore, Ownership, RedbStore, SoleOwner, Store,
    cluster::{Cluster, Database},
};

use crate::{
    alarm::Alarms,
    client::Client,
    env::{Clock, Env, Observer},
    host::Host,
    routes::Routes,
    runtime::Runtime,
    sources::{
        ClientConnector, Commands, Environments, Forges, Launcher, LocalMachine, Machine, Processes, Runs, Secrets,
    },
    thread::ThreadPeers,
    watch::WatchPeers,
};

/// The choices for a [`Runtime`]. Every one has a default.
#[must_use]
#[derive(Default)]
pub struct Builder {
    path: Option<PathBuf>,
    #[cfg(feature = "postgres")]
    database: Option<(String, String)>,
    runs: Option<PathBuf>,
    signal_urls: Option<String>,
    timing: Timing,
    limits: Limits,
    defaults: BTreeMap<Kind, WatchOptions>,
    routes: Routes,
    access: Option<Arc<dyn GitHubAccess>>,
    #[cfg(any(feature = "gitea", feature = "gitlab"))]
    servers: Vec<crate::servers::ForgeServer>,
    clients: Vec<Client>,
    wording: Option<Wording>,
    secrets: Secrets,
    autostarted: bool,
    has_command_line: bool,
    seams: Seams,
}

/// Stand-ins for the outside world, so that the real actors run under simulation. Internal.
#[derive(Clone, Default)]
pub struct Seams {
    /// The wall clock.
    pub clock: Option<Clock>,
    /// The seed of every id and jitter.
    pub seed: Option<u64>,
    /// The store, and which of its threads the runtime has.
    pub ownership: Option<Arc<dyn Ownership>>,
    /// The database of a cluster to join, and the address to join with.
    pub cluster: Option<(Arc<dyn Database>, String)>,
    /// The forges, in place of GitHub.
    pub connector: Option<Arc<dyn Connector>>,
    /// The way to GitHub.
    pub transport: Option<Arc<dyn Transport>>,
    /// What runs commands.
    pub launcher: Option<Arc<dyn Launcher>>,
    /// What keeps long commands, and sees processes.
    pub machine: Option<Arc<dyn Machine>>,
    /// Called inside an actor, with the actor's kind, before it handles a message; and with a longer name, between a
    /// commit and its effects.
    pub observer: Option<Observer>,
}

impl Runtime {
    /// Begins to build one.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// Keeps watches and wakes in this file, which one runtime may have open at a time. Without one, they are lost
    /// when the process ends.
    pub fn store(self, path: impl Into<PathBuf>) -> Self {
        Self {
            path: Some(path.into()),
            ..self
        }
    }

    /// Keeps watches and wakes in PostgreSQL, in place of a file, and shares its threads with the other runtimes there.
    ///
    /// `url` is libpq's. `address` names this runtime to the others, as [`Runtime::node_of`] gives it. Commands and
    /// processes cannot be watched.
    #[cfg(feature = "postgres")]
    pub fn postgres(self, url: impl Into<String>, address: impl Into<String>) -> Self {
        Self {
            database: Some((url.into(), address.into())),
            ..self
        }
    }

    /// Keeps the status and the output of long commands in this folder. The default is the store's path with `.runs`
    /// added. With no store it is temporary, and [`Runtime::shutdown`] ends the commands.
    pub fn runs(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            runs: Some(folder.into()),
            ..self
        }
    }

    /// Gives each `signal` watch a URL that begins with this. Whoever serves it calls [`Runtime::signal_by_url`].
    #[doc(hidden)]
    pub fn signal_urls(self, base: String) -> Self {
        Self {
            signal_urls: Some(base),
            ..self
        }
    }

    /// Offers wakes to this host, for every thread that has no route and no [`Subscription`](crate::Subscription).
    pub fn host(self, host: impl Host) -> Self {
        Self {
            routes: Routes {
                default: Some(Arc::new(host)),
                ..self.routes
            },
            ..self
        }
    }

    /// For a runtime with several hosts: finds the one on a thread's [`Route`], without blocking. `None` is a host that
    /// subscribes, and an error refuses the route.
    pub fn routes(
        self,
        router: impl Fn(&Route) -> Result<Option<Arc<dyn Host>>, Error> + Send + Sync + 'static,
    ) -> Self {
        Self {
            routes: Routes {
                resolver: Some(Arc::new(router)),
                ..self.routes
            },
            ..self
        }
    }

    /// Finds GitHub hosts and tokens this way, in place of [`GhLogin`].
    pub fn github(self, access: impl GitHubAccess) -> Self {
        Self {
            access: Some(Arc::new(access)),
            ..self
        }
    }

    /// Makes a Gitea, Forgejo or GitLab server known. Each needs the feature of that name.
    #[cfg(any(feature = "gitea", feature = "gitlab"))]
    pub fn forge(mut self, server: crate::servers::ForgeServer) -> Self {
        self.servers.push(server);
        self
    }

    /// Makes a client known, for [`Runtime::for_client`].
    #[doc(hidden)]
    pub fn client(mut self, client: Client) -> Self {
        self.clients.push(client);
        self
    }

    /// Changes the durations.
    pub fn timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    /// Changes the limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Gives each of these options to the starts of a kind that do not name it. Bad ones fail [`start`](Self::start).
    pub fn defaults(mut self, kind: Kind, options: WatchOptions) -> Self {
        self.defaults.insert(kind, options);
        self
    }

    /// Writes the text of wakes. The result is still stripped of control characters and kept within 16 KiB. It may be
    /// called more than once for one wake, and the built-in wording is used if it panics.
    pub fn wording(self, wording: impl Fn(&[News]) -> String + Send + Sync + 'static) -> Self {
        Self {
            wording: Some(Arc::new(wording)),
            ..self
        }
    }

    /// Withholds these from commands, and masks them in output.
    #[doc(hidden)]
    pub fn secrets(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// Says that this process has the environment of one thread, which no other thread's command may have.
    #[doc(hidden)]
    pub fn autostarted(self, autostarted: bool) -> Self {
        Self { autostarted, ..self }
    }

    /// Has a start whose wake would reach nobody say how the command line collects it.
    #[doc(hidden)]
    pub fn with_command_line(self) -> Self {
        Self {
            has_command_line: true,
            ..self
        }
    }

    #[doc(hidden)]
    pub fn seams(self, seams: Seams) -> Self {
        Self { seams, ..self }
    }

    /// Opens the store and resumes its watches, on the current Tokio runtime.
    pub async fn start(self) -> Result<Runtime, Error> {
        self.timing.check()?;
        self.limits.check()?;
        for (kind, options) in &self.defaults {
            check_defaults(*kind, options, &self.timing)?;
        }
        let mut seams = self.seams;
        #[cfg(feature = "postgres")]
        if let Some((url, address)) = self.database {
            let database = wakeful_storage::Postgres::connect(&url).await;
            let database = database.map_err(|error| Error::unavailable(error.to_string()))?;
            seams.cluster = Some((Arc::new(database), address));
        }
        let cluster = match seams.cluster {
            Some((database, address)) => Some(join(database, &address, &self.timing).await?),
            None => None,
        };
        if let Some(cluster) = &cluster {
            seams.ownership = Some(cluster.clone());
        }
        let machine = match seams.machine {
            Some(machine) => machine,
            None => local_machine(self.runs, self.path.as_deref(), self.secrets.clone())?,
        };
        let ownership: Arc<dyn Ownership> = match (seams.ownership, self.path) {
            (Some(ownership), _) => ownership,
            (None, Some(path)) => Arc::new(SoleOwner(open(path).await?)),
            (None, None) => Arc::new(SoleOwner(Arc::new(MemoryStore::default()))),
        };
        let clock = seams.clock.unwrap_or_else(|| Arc::new(Timestamp::now));
        let access = self.access.unwrap_or_else(|| Arc::new(GhLogin::new()));
        let transport = seams.transport.unwrap_or_else(|| Arc::new(HttpTransport::default()));
        let github_with = |access| GitHub {
            access,
            transport: transport.clone(),
            now: clock.clone(),
            rate_limit_pause: self.timing.rate_limit_pause,
            max_backoff: self.timing.max_backoff,
            reread: self.timing.reread,
        };
        let github = github_with(self.secrets.learning_from(access.clone()));
        #[cfg(any(feature = "gitea", feature = "gitlab"))]
        let github = crate::servers::Servers::new(github, self.servers, &self.secrets);
        let github = Arc::new(github);
        let own = seams.connector.unwrap_or_else(|| github.clone());
        let connector = ClientConnector::new(own, self.clients, &access, &self.secrets, |access| {
            let hers = github_with(access);
            #[cfg(any(feature = "gitea", feature = "gitlab"))]
            let hers = github.with_tokens_of(hers);
            Arc::new(hers)
        });
        let launcher = seams.launcher.unwrap_or_else(|| Arc::new(Processes::default()));

        let env = Arc::new(Env::new(self.timing, self.limits, clock, seams.seed, seams.observer));
        let alarms = Alarms::start(&env);
        let forges = Arc::new(Forges::new(&env, &alarms, connector));
        let commands = Arc::new(Commands::start(
            &env,
            launcher,
            Environments::new(self.secrets, self.autostarted),
        ));
        let runs = Arc::new(Runs {
            machine,
            environments: commands.environments.clone(),
        });
        let watches = WatchPeers {
            env: env.clone(),
            alarms: alarms.clone(),
            forges: forges.clone(),
            commands: commands.clone(),
            runs: runs.clone(),
        };
        let threads = ThreadPeers {
            env,
            alarms,
            routes: self.routes,
            wording: self.wording.unwrap_or_else(|| Arc::new(wording::wake)),
            changes: Arc::default(),
            forges,
            commands,
            runs,
            signal_urls: self.signal_urls,
            has_command_line: self.has_command_line,
            is_clustered: cluster.is_some(),
            watches: Arc::new(watches),
        };
        Runtime::run(Arc::new(threads), ownership, cluster, self.defaults).await
    }
}

fn local_machine(runs: Option<PathBuf>, store: Option<&Path>, secrets: Secrets) -> Result<Arc<dyn Machine>, Error> {
    let folder = runs.or_else(|| store.map(|store| store.with_added_extension("runs")));
    let machine = LocalMachine::new(folder, secrets)
        .map_err(|cause| Error::invalid(format!("the folder for long commands cannot be found: {cause}")))?;
    Ok(Arc::new(machine))
}

async fn join(database: Arc<dyn Database>, address: &str, timing: &Timing) -> Result<Arc<Cluster>, Error> {
    let joined = Cluster::join(database, address, timing.lease).await;
    joined
        .map(Arc::new)
        .map_err(|error| Error::unavailable(error.to_string()))
}

async fn open(path: PathBuf) -> Result<Arc<dyn Store>, Error> {
    match tokio::task::spawn_blocking(move || RedbStore::open(&path)).await {
        Ok(Ok(store)) => Ok(Arc::new(store)),
        Ok(Err(error)) => Err(Error::unavailable(error.to_string())),
        Err(panic) => Err(Error::unavailable(format!("the store could not be opened: {panic}"))),
    }
}
