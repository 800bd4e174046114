//! What is PostgreSQL's alone: its URLs, its schema, its locks and its crashes.

use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use futures::future::join_all;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::time::{sleep, timeout};
use wakeful_storage::cluster::{Database, Spending};
use wakeful_storage::{CommitError, Postgres, RedbStore, StoreError};

use crate::clustered::LONG_LEASE;
use crate::database::{batch, holder_of};
use crate::server::PostgresServer;
use crate::*;

async fn refusal(url: &str) -> String {
    let error = Postgres::connect(url).await.unwrap_err();
    let shown = format!("{error} {error:?}");
    assert!(!shown.contains("hunter2"), "{shown}");
    error.to_string()
}

async fn until(server: &PostgresServer, condition: &str) {
    let began = Instant::now();
    while server.sql(&format!("select {condition}")) != "t" {
        assert!(began.elapsed() < Duration::from_secs(20), "never true: {condition}");
        sleep(Duration::from_millis(10)).await;
    }
}

/// Runs `sql` in a transaction that stays open until [`commit`].
async fn begin(server: &PostgresServer, sql: &str) -> Child {
    let mut psql = server.command("psql");
    let mut session = psql
        .arg("-Xq")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    writeln!(session.stdin.as_mut().unwrap(), "begin; {sql};").unwrap();
    until(
        server,
        "count(*) = 1 from pg_stat_activity where state = 'idle in transaction' and backend_xid is not null",
    )
    .await;
    session
}

fn commit(mut session: Child) {
    writeln!(session.stdin.as_mut().unwrap(), "commit;").unwrap();
    assert!(session.wait().unwrap().success());
}

async fn until_waiting(server: &PostgresServer, calls: usize) {
    until(
        server,
        &format!("count(*) = {calls} from pg_stat_activity where wait_event_type = 'Lock'"),
    )
    .await;
}

#[tokio::test]
async fn a_wrong_url_or_a_silent_server_is_explained_without_the_password() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let at = silent.local_addr().unwrap();
    for (url, words) in [
        (format!("mysql://u:hunter2@{at}/db"), "must begin with postgres://"),
        ("host=127.0.0.1 password=hunter2".into(), "must begin with postgres://"),
        (format!("postgres://u:1/hunter2@{at}/db"), "percent-encode"),
        (format!("postgres://u:1#hunter2@{at}/db"), "percent-encode"),
        (format!("postgres://u:hunter2@{at},{at}/db"), "only one host"),
        ("postgres://u:hunter2@127.0.0.1:99999/db".into(), "invalid port"),
        (
            format!("postgres://{at}/db?password=a&hunter2"),
            "parameters can only be",
        ),
        (
            format!("postgres://{at}/db?sslmode=require;password=hunter2"),
            "sslmode",
        ),
        (
            format!("postgres://u:hunter2@{at}/db?connect_timeout=1"),
            "no answer within 1s",
        ),
    ] {
        let said = refusal(&url).await;
        assert!(said.contains(words), "{url}: {said}");
    }
}

#[tokio::test]
async fn a_plain_user_logs_in_by_port_or_socket_and_each_refusal_has_its_cause() {
    let Some(server) = PostgresServer::started("logging in to PostgreSQL") else {
        return;
    };
    server.sql("create user ann password 'hunter2+&@'");
    server.put(
        "pg_hba.conf",
        "host all wakeful 127.0.0.1/32 trust\nhost all ann 127.0.0.1/32 scram-sha-256\nlocal all ann scram-sha-256\n",
    );
    let (port, folder) = (server.port(), server.socket_folder().display());
    let by_port = format!("postgresql://ann:hunter2+&%40@127.0.0.1:{port}/postgres");
    server.crash();
    assert!(refusal(&by_port).await.contains("refused"));
    server.start();
    assert!(
        refusal(&by_port.replace('+', ""))
            .await
            .contains("password authentication failed")
    );
    assert!(refusal(&format!("{by_port}2")).await.contains("does not exist"));
    assert!(refusal(&by_port).await.contains("permission denied"));

    server.sql("create schema wakeful authorization ann");
    let by_socket = format!("postgres://ann:hunter2+&%40@/postgres?host={folder}&port={port}");
    for url in [by_port, by_socket] {
        let database = Postgres::connect(&url).await.unwrap();
        assert_eq!(database.members().await, Ok(vec![]));
        assert!(!format!("{database:?}").contains("hunter2"));
    }
}

#[tokio::test]
async fn tls_checks_the_authority_and_the_name_and_shows_a_client_certificate() {
    let Some(server) = PostgresServer::started("TLS to PostgreSQL") else {
        return;
    };
    let authority = || {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    };
    let ours = authority();
    let issue = |file: &str, name: &str| {
        let key = KeyPair::generate().unwrap();
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        let certificate = server.put(&format!("{file}.crt"), &params.signed_by(&key, &ours).unwrap().pem());
        let key = server.put(&format!("{file}.key"), &key.serialize_pem());
        format!("sslcert={}&sslkey={}", certificate.display(), key.display())
    };
    issue("server", "localhost");
    let client = issue("client", "wakeful");
    let (trusted, other) = (
        server.put("ca.crt", &ours.pem()),
        server.put("other.crt", &authority().pem()),
    );
    server.put("postgresql.auto.conf", "ssl = on\nssl_ca_file = 'ca.crt'\n");
    server.put("pg_hba.conf", "hostssl all all 127.0.0.1/32 cert\n");
    server.crash();
    server.start();

    let url = |host: &str, mode: &str, roots: &std::path::Path| {
        let (port, roots) = (server.port(), roots.display());
        format!("postgres://wakeful@{host}:{port}/postgres?sslmode={mode}&sslrootcert={roots}&{client}")
    };
    for url in [
        url("localhost", "verify-full", &trusted),
        url("127.0.0.1", "verify-ca", &trusted),
    ] {
        assert_eq!(Postgres::connect(&url).await.unwrap().members().await, Ok(vec![]));
    }
    for (url, words) in [
        (url("127.0.0.1", "verify-full", &trusted), "not valid for name"),
        (url("localhost", "verify-full", &other), "invalid peer certificate"),
        (url("localhost", "require", &other), "invalid peer certificate"),
        (url("localhost", "disable", &trusted), "no encryption"),
    ] {
        let said = refusal(&url).await;
        assert!(said.contains(words), "{url}: {said}");
    }
}

#[tokio::test]
async fn nodes_that_start_together_make_one_schema_and_refuse_a_newer_one() {
    let Some(server) = PostgresServer::started("PostgreSQL's schema") else {
        return;
    };
    server.sql("alter database postgres set default_transaction_isolation = 'serializable'");
    let url = server.url();
    for connected in join_all((0..5).map(|_| Postgres::connect(&url))).await {
        connected.unwrap();
    }
    assert_eq!(
        server.sql("select count(*) from wakeful.shards, wakeful.version"),
        "256"
    );

    server.sql("update wakeful.version set version = 99");
    let refused = Postgres::connect(&url).await.unwrap_err();
    assert!(
        matches!(refused, StoreError::NewerSchema { found: 99, .. }),
        "{refused}"
    );
    assert_eq!(server.sql("select version from wakeful.version"), "99");
}

#[tokio::test]
async fn a_commit_outlives_a_crash_whatever_the_default_and_calls_resume() {
    let Some(server) = PostgresServer::started("a crash of PostgreSQL") else {
        return;
    };
    server.put(
        "postgresql.auto.conf",
        "synchronous_commit = off\nwal_writer_delay = 10s\n",
    );
    server.crash();
    server.start();
    let database = Postgres::connect(&server.url()).await.unwrap();
    let (member, fence) = holder_of(&database, "a").await;
    database.write(&batch(member, fence, [start("a")])).await.unwrap();

    server.crash();
    database.load(&[id("a")]).await.unwrap_err();
    let away = database.load(&[id("a")]).await.unwrap_err().to_string();
    assert!(away.contains("refused"), "{away}");
    server.start();
    assert_eq!(database.load(&[id("a")]).await.unwrap()[0].revision, Revision(1));
}

#[tokio::test]
async fn settling_waits_for_abandoned_writes_which_block_neither_the_pool_nor_a_renewal() {
    let Some(server) = PostgresServer::started("abandoned calls to PostgreSQL") else {
        return;
    };
    let database = Postgres::connect(&server.url()).await.unwrap();
    let (member, fence) = holder_of(&database, "a").await;
    let write = batch(member, fence, [start("a")]);
    let blocker = begin(&server, "select from wakeful.shards for update").await;
    // More than the pool holds.
    for calls in 1..=6 {
        tokio::select! {
            outcome = database.write(&write) => panic!("it did not wait: {outcome:?}"),
            () = until_waiting(&server, calls) => {}
        }
    }
    let renewed = timeout(LONG_LEASE, database.renew(member, LONG_LEASE, &Spending::new())).await;
    assert_eq!(renewed, Ok(Ok(true)));

    let (settled, ()) = tokio::join!(database.settle(member, 1), async {
        until_waiting(&server, 7).await;
        commit(blocker);
    });
    until(
        &server,
        "count(*) = 1 from pg_stat_activity where state = 'active' and backend_type = 'client backend'",
    )
    .await;
    assert_eq!(settled, Ok(database.load(&[id("a")]).await.unwrap()[0].revision.0));
}

#[tokio::test]
async fn a_call_that_waits_for_a_lock_sees_what_its_holder_did() {
    let Some(server) = PostgresServer::started("PostgreSQL's locks") else {
        return;
    };
    let database = Postgres::connect(&server.url()).await.unwrap();
    let commit_once_waited_for = async |session| {
        until_waiting(&server, 1).await;
        commit(session);
    };
    let (member, fence) = holder_of(&database, "a").await;
    let mut write = batch(member, fence, [start("a")]);
    for change in [
        format!("select wakeful.settle({}, 1)", member.0),
        "update wakeful.shards set epoch = epoch + 1".into(),
    ] {
        let session = begin(&server, &change).await;
        let (outcomes, ()) = tokio::join!(database.write(&write), commit_once_waited_for(session));
        assert_eq!(outcomes.unwrap(), [Err(CommitError::Fenced)], "{change}");
        write.ticket = 1;
    }

    database.renew(member, Duration::ZERO, &Spending::new()).await.unwrap();
    let renewal = begin(&server, "update wakeful.nodes set expires = now() + '1 hour'").await;
    let (reaped, ()) = tokio::join!(database.reap(), commit_once_waited_for(renewal));
    reaped.unwrap();
    assert_eq!(database.members().await.unwrap()[0].shards.len(), 1);
}

#[tokio::test]
async fn a_copy_keeps_revisions_resumes_and_fences_a_running_owner() {
    let Some(server) = PostgresServer::started("copying a store into PostgreSQL") else {
        return;
    };
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("store");
    let source = RedbStore::open(&path).unwrap();
    let ids: Vec<_> = (0..600).map(|number| id(&format!("t{number:03}"))).collect();
    join_all(ids.iter().map(|thread| source.commit(start(thread.as_str())))).await;
    let threads = source.scan(None, usize::MAX).await.unwrap();
    let database = Postgres::connect(&server.url()).await.unwrap();
    assert!(matches!(
        database.copy_from(&path).await,
        Err(StoreError::Locked { .. })
    ));
    drop(source);

    let (member, fence) = holder_of(&database, "t000").await;
    server.sql("alter table wakeful.records add constraint interruption check (thread <> 't300')");
    database.copy_from(&path).await.unwrap_err();
    server.sql("alter table wakeful.records drop constraint interruption");
    let copied = database.copy_from(&path).await.unwrap();
    assert_eq!((copied.added, copied.identical), (344, 256));
    assert_eq!(database.load(&ids).await.unwrap(), threads);

    let stale = database.write(&batch(member, fence, [start("t000")])).await.unwrap();
    assert_eq!(stale, [Err(CommitError::Fenced)]);
    let held = database.members().await.unwrap();
    assert_eq!(held[0].shards.len(), 1);
    assert_eq!(database.copy_from(&path).await.unwrap().identical, 600);
    assert_eq!(
        database.members().await.unwrap(),
        held,
        "a copy that adds nothing disturbs nobody"
    );
    assert_eq!(database.claim(member, &[fence.shard]).await.unwrap().sequence, 600);
}
