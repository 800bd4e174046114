//! Decides when things go wrong. Each seed has its own [`FaultPlan`], so that a rare fault is not always drowned by
//! the common ones.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use fastrand::Rng;
use tokio::{sync::Notify, time::Instant};

use super::history::{Fact, Outage, Recorder};

/// The chance of each sort of fault, at each opportunity.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FaultPlan {
    pub(super) crash: f64,
    pub(super) panic: f64,
    pub(super) store: f64,
    pub(super) github: f64,
    pub(super) host: f64,
    /// Faults that last, suspends and clock jumps, at each step of the world.
    pub(super) lasting_fault: f64,
    /// The step after which GitHub is away for long.
    pub(super) long_outage_at: Option<u32>,
    /// Whether one target is bad all through the calm, which must delay no other.
    pub(super) keeps_a_bad_target: bool,
    /// The one point at which a sweep's run crashes.
    pub(super) crash_at: Option<u64>,
    /// Whether threads are ever stopped. If not, everything that happens is owed.
    pub(super) halts: bool,
    pub(super) steps: u32,
}

const RANDOM_PLAN_STEPS: u32 = 150;

impl FaultPlan {
    pub(super) fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let mut pick = |mild: f64| mild * [0.0, 1.0, 1.0, 4.0][rng.usize(..4)];
        Self {
            crash: pick(0.01),
            panic: pick(0.002),
            store: pick(0.06),
            github: pick(0.05),
            host: pick(0.15),
            lasting_fault: pick(0.03),
            long_outage_at: (rng.u8(..4) == 0).then(|| rng.u32(..RANDOM_PLAN_STEPS)),
            keeps_a_bad_target: rng.u8(..4) == 0,
            crash_at: None,
            halts: seed.is_multiple_of(2),
            steps: RANDOM_PLAN_STEPS,
        }
    }

    pub(super) fn calm(crash_at: Option<u64>) -> Self {
        Self {
            crash_at,
            halts: true,
            steps: 30,
            ..Self::default()
        }
    }
}

/// The source of every fault in a run.
pub(super) struct Faults {
    pub(super) plan: FaultPlan,
    pub(super) history: Recorder,
    seed: u64,
    /// One stream for each asker, so that the order in which a dead actor's children end changes no draw.
    streams: Mutex<BTreeMap<&'static str, Rng>>,
    healed: AtomicBool,
    disk_returns: Mutex<Instant>,
    outage: Mutex<Option<Outage>>,
    host_is_busy: AtomicBool,
    pub(super) crash_points: AtomicU64,
}

impl Faults {
    pub(super) fn new(seed: u64, plan: FaultPlan, history: Recorder) -> Self {
        Self {
            plan,
            history,
            seed,
            streams: Mutex::default(),
            healed: false.into(),
            disk_returns: Instant::now().into(),
            outage: Mutex::default(),
            host_is_busy: false.into(),
            crash_points: 0.into(),
        }
    }

    pub(super) fn draw<T>(&self, stream: &'static str, draw: impl FnOnce(&mut Rng) -> T) -> T {
        let seed = stream
            .bytes()
            .fold(self.seed, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
        draw(
            self.streams
                .lock()
                .unwrap()
                .entry(stream)
                .or_insert_with(|| Rng::with_seed(seed)),
        )
    }

    pub(super) fn strikes(&self, stream: &'static str, chance: f64) -> bool {
        !self.is_healed() && self.draw(stream, |rng| rng.f64() < chance)
    }

    /// One of `faults`, if one strikes.
    pub(super) fn one_of<T: Clone + std::fmt::Debug>(
        &self,
        stream: &'static str,
        chance: f64,
        faults: &[T],
    ) -> Option<T> {
        let fault = self
            .strikes(stream, chance)
            .then(|| faults[self.draw(stream, |rng| rng.usize(..faults.len()))].clone())?;
        self.note(stream, format!("{fault:?}"));
        Some(fault)
    }

    pub(super) fn note(&self, stream: &'static str, fault: impl Into<String>) {
        self.history.note(Fact::Fault(stream, fault.into()));
    }

    /// Takes up to `most`, so that calls overlap and answers overtake each other.
    pub(super) async fn dawdle(&self, stream: &'static str, most: Duration) {
        tokio::time::sleep(most.mul_f64(self.draw(stream, Rng::f64))).await;
    }

    /// A disk that has failed once often goes on failing for a while.
    pub(super) fn disk_may_stay_down(&self) {
        if self.strikes("disk", 0.2) {
            *self.disk_returns.lock().unwrap() =
                Instant::now() + Duration::from_secs(self.draw("disk", |rng| rng.u64(..60)));
        }
    }

    pub(super) fn disk_is_down(&self) -> bool {
        !self.is_healed() && Instant::now() < *self.disk_returns.lock().unwrap()
    }

    pub(super) fn begin_outage(&self, outage: Outage) {
        *self.outage.lock().unwrap() = Some(outage);
        self.history.note(Fact::Outage(outage));
    }

    pub(super) fn outage(&self) -> Option<Outage> {
        *self.outage.lock().unwrap()
    }

    pub(super) fn make_host_busy(&self) {
        self.host_is_busy.store(true, SeqCst);
        self.note("host", "it stays busy");
    }

    pub(super) fn host_is_busy(&self) -> bool {
        self.host_is_busy.load(SeqCst)
    }

    /// Ends the outage, and frees the host.
    pub(super) fn mend(&self) {
        *self.outage.lock().unwrap() = None;
        self.host_is_busy.store(false, SeqCst);
        self.history.note(Fact::Mended);
    }

    pub(super) fn is_healed(&self) -> bool {
        self.healed.load(SeqCst)
    }

    pub(super) fn heal(&self) {
        self.healed.store(true, SeqCst);
        self.history.note(Fact::Healed);
    }
}

/// One life of the node. Once it has crashed, nothing that it still does reaches the world.
pub(super) struct Life {
    pub(super) faults: Arc<Faults>,
    dead: AtomicBool,
    pub(super) died: Notify,
}

impl Life {
    pub(super) fn new(faults: Arc<Faults>) -> Self {
        Self {
            faults,
            dead: false.into(),
            died: Notify::new(),
        }
    }

    pub(super) fn is_dead(&self) -> bool {
        self.dead.load(SeqCst)
    }

    /// Returns only if the node is alive.
    pub(super) async fn alive(&self) {
        if self.is_dead() {
            std::future::pending::<()>().await;
        }
    }

    /// A point at which the node may crash. Returns only if it does not.
    pub(super) async fn may_crash(&self, point: &'static str) {
        let faults = &self.faults;
        if !self.is_dead() && !faults.is_healed() {
            let number = faults.crash_points.fetch_add(1, SeqCst);
            if faults.plan.crash_at == Some(number) || faults.strikes("crash", faults.plan.crash) {
                self.dead.store(true, SeqCst);
                faults.history.note(Fact::Crash(point));
                self.died.notify_one();
            }
        }
        self.alive().await;
    }
}
