//! When Mirrors sync: the scheduler's planner.
//!
//! It accepts a run when a trigger is due, and starts the run's Job when a slot is free. Its state is an index over
//! the watches, and the writes that it hasn't yet seen land; a change costs the same however many Mirrors there are.

mod acceptance;
mod admission;
mod calendar;
mod slots;
mod trigger;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use falcon_api::names::component;
use falcon_api::status::CancelCause;
use falcon_api::{MirrorStatus, Time};
use serde_json::json;

use self::acceptance::{accept, due, stored_booking, with_slot};
use self::admission::Workload;
pub(crate) use self::admission::next_window_change;
pub use self::calendar::{Booking, Calendar};
use self::slots::{Demand, Slots};
pub use self::trigger::{Cause, Trigger, trigger};
use crate::Site;
use crate::line::Line;
use crate::request::{Action, Event, Guard, Reply, Request, Verb};
use crate::view::{Change, Meta, Mirror, Object, Store};

/// The widest gap between the syncs of a batch, however few Mirrors the site has.
const MAX_BATCH_SPACING: Duration = Duration::from_mins(1);
const MAX_BACKOFF: Duration = Duration::from_mins(1);

pub struct Scheduler {
    site: Site,
    store: Store,
    entries: BTreeMap<String, Entry>,
    calendar: Calendar,
    changed: BTreeSet<String>,
    timers: Line,
    /// Due, and waiting for their turn in a batch.
    batch: Line,
    last_batch_at: Option<Time>,
    slots: Slots,
    /// Runs that hold a slot and haven't begun to sync in time.
    squatters: Line,
}

#[derive(Default)]
struct Entry {
    mirror: Option<Arc<Mirror>>,
    workload: Workload,
    booking: Option<Booking>,
    demand: Demand,
    /// The version that a status write was planned from. Whether it lands or conflicts, a newer one will be seen.
    written_from: Option<String>,
    /// Its turn in a batch has come, and it keeps that until a run is seen accepted: the write may conflict.
    has_turn: bool,
    starting: Option<Starting>,
    failures: u32,
    not_before: Time,
}

/// An unsuspend that hasn't been seen to land. It holds a slot until then, as it may land at any time.
struct Starting {
    job: Meta,
    sent: bool,
}

/// A request, and the Mirror that it is for. Orders are independent, and may be sent all at once.
#[derive(Clone, Debug)]
pub struct Order {
    pub mirror: Meta,
    pub action: Action,
}

/// Orders of one lane never wait for those of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// It starts a Job.
    Handover,
    /// It is for a run that a person asked for.
    Requested,
    Routine,
}

impl Order {
    pub fn lane(&self) -> Lane {
        match &self.action.request.verb {
            Verb::WriteStatus { status, .. } if status.current_sync.as_ref().is_some_and(|run| run.manual) => {
                Lane::Requested
            }
            Verb::WriteStatus { .. } => Lane::Routine,
            _ => Lane::Handover,
        }
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    pub orders: Vec<Order>,
    pub wake_at: Option<Time>,
}

impl Scheduler {
    pub fn new(site: Site) -> Scheduler {
        Scheduler {
            slots: Slots::new(&site.sync),
            site,
            store: Store::default(),
            entries: BTreeMap::new(),
            calendar: Calendar::default(),
            changed: BTreeSet::new(),
            timers: Line::default(),
            batch: Line::default(),
            last_batch_at: None,

            squatters: Line::default(),
        }
    }

    pub fn slots_in_use(&self) -> usize {
        self.slots.in_use()
    }

    /// The Mirrors whose Jobs wait for a slot, in the order of admission, each with when its run was accepted.
    pub fn queue(&self) -> impl Iterator<Item = (Time, &str)> {
        self.slots.waiting().filter_map(|name| Some((self.entries.get(name)?.demand.queued_at?, name)))
    }

    pub fn mirrors(&self) -> impl Iterator<Item = &Mirror> {
        self.store.all()
    }

    pub fn mirror(&self, name: &str) -> Option<Arc<Mirror>> {
        self.entries.get(name)?.mirror.clone()
    }

    /// Takes changes to Mirrors, Jobs and pods.
    pub fn observe(&mut self, change: Change) {
        let (old, new) = self.store.apply(change);
        for (object, present) in [(old, false), (new, true)] {
            let Some(object) = object else { continue };
            let meta = object.meta();
            let name = match &object {
                Object::Mirror(_) => Some(&meta.name),
                Object::Job(_) | Object::Pod(_) => meta.mirror.as_ref().filter(|_| meta.has_component(component::SYNC)),
                _ => None,
            };
            let Some(name) = name else { continue };
            self.changed.insert(name.clone());
            let entry = self.entries.entry(name.clone()).or_default();
            if let Object::Mirror(mirror) = &object {
                entry.has_turn &= mirror.status.current_sync.is_none();
                entry.mirror = present.then(|| Arc::clone(mirror));
                entry.book(&mut self.calendar, entry.mirror.as_deref().and_then(stored_booking));
            } else {
                entry.workload.0.retain(|other| !other.is(meta.kind, &meta.name));
                entry.workload.0.extend(present.then(|| object.clone()));
            }
        }
    }

    /// Takes the reply to an order.
    pub fn settle(&mut self, order: &Order, reply: &Reply, now: Time) {
        let Some(entry) = self.entries.get_mut(&order.mirror.name) else { return };
        let verb = &order.action.request.verb;
        let (refused, failed) = (matches!(reply, Reply::Refused { .. }), matches!(reply, Reply::Failed(_)));
        match verb {
            _ if !refused && !failed => return entry.failures = 0,
            Verb::Patch(_, guard) => {
                let starting = entry.starting.take_if(|starting| starting.job.uid == guard.uid);
                // After no verdict the slot stays held, and the unsuspend is sent again.
                entry.starting = entry
                    .starting
                    .take()
                    .or(starting.filter(|_| failed).map(|starting| Starting { sent: false, ..starting }));
            }
            _ => entry.written_from = None,
        }
        entry.not_before = now + Duration::from_secs(1 << entry.failures.min(6)).min(MAX_BACKOFF);
        entry.failures += 1;
        self.changed.insert(order.mirror.name.clone());
    }

    /// Call it only once every watch has listed.
    pub fn plan(&mut self, now: Time) -> Plan {
        let mut orders = Vec::new();
        while let Some(name) = self.timers.pop_due(now) {
            self.changed.insert(name);
        }
        while let Some(name) = self.changed.pop_first() {
            orders.extend(self.review(&name, now));
        }
        let next_turn = loop {
            // A last turn in the future means that the clock has stepped back.
            let spacing = || self.calendar.spacing().min(MAX_BATCH_SPACING);
            let next_turn =
                self.last_batch_at.filter(|at| *at <= now && !self.batch.is_empty()).map(|at| at + spacing());
            if next_turn.is_some_and(|at| at > now) {
                break next_turn;
            }
            let Some(name) = self.batch.pop() else { break None };
            self.last_batch_at = Some(now);
            self.entries.entry(name.clone()).or_default().has_turn = true;
            orders.extend(self.review(&name, now));
        };
        while let Some(name) = self.slots.next().map(str::to_owned) {
            orders.extend(self.admit(&name, now));
        }
        let is_in_the_way =
            |name: &&str| self.entries.get(*name).is_some_and(|entry| self.slots.is_wanted(&entry.demand.host));
        let evicted: Vec<_> =
            self.squatters.iter().map(|(_, name)| name).filter(is_in_the_way).map(str::to_owned).collect();
        for name in evicted {
            self.squatters.set(&name, None);
            orders.extend(self.entries.get_mut(&name).and_then(Entry::evict));
        }
        Plan { orders, wake_at: self.timers.first_time().into_iter().chain(next_turn).min() }
    }

    fn admit(&mut self, name: &str, now: Time) -> Vec<Order> {
        if let Some(entry) = self.entries.get_mut(name) {
            let job = entry.mirror.as_ref().and_then(|mirror| entry.workload.admissible(mirror, now));
            entry.starting = job.map(|(_, job)| Starting { job: job.meta.clone(), sent: false });
        }
        self.review(name, now)
    }

    /// Brings every index up to date for one Mirror, and gives the orders that need no slot or turn.
    fn review(&mut self, name: &str, now: Time) -> Vec<Order> {
        let Some(mut entry) = self.entries.remove(name) else { return Vec::new() };
        entry.starting.take_if(|starting| !entry.workload.is_suspended(&starting.job.uid));
        // Only a clock that has stepped back makes a backoff this long.
        if entry.not_before.since(now) > MAX_BACKOFF {
            entry.not_before = now;
        }
        let mut review =
            Review { wakes: vec![entry.workload.next_loss(now), Some(entry.not_before)], ..Review::default() };
        let held = entry.workload.slots(now) + usize::from(entry.starting.is_some());
        let mut demand = Demand { held, queued_at: None, ..entry.demand.clone() };
        if let Some(mirror) = entry.mirror.clone() {
            if let (Ok(spec), Some(synced)) = (&mirror.spec, mirror.synced()) {
                demand.priority = synced.priority;
                // A running Job stays with the host that it was started for.
                if self.site.sync.max_concurrent_per_upstream > 0 && (entry.demand.held == 0 || demand.host.is_empty())
                {
                    demand.host = spec.upstream_host();
                }
            }
            if entry.not_before <= now {
                demand.queued_at = entry.start_job(&mirror, now, &mut review);
                if entry.written_from.as_ref() != Some(&mirror.meta.version) && trigger::is_schedulable(&mirror) {
                    self.review_status(&mut entry, &mirror, now, &mut review);
                }
            }
        }
        if self.site.sync.max_concurrent_per_upstream > 0 && demand.host.is_empty() {
            demand.host = entry.workload.host().unwrap_or_default().into();
        }
        self.slots.update(name, &entry.demand, &demand);
        entry.demand = demand;
        self.batch.set(name, review.turn_from);
        self.squatters.set(name, review.squatting_since);
        self.timers.set(name, review.wakes.into_iter().flatten().filter(|at| *at > now).min());
        if entry.mirror.is_some() || !entry.workload.0.is_empty() {
            self.entries.insert(name.into(), entry);
        }
        review.orders
    }

    fn review_status(&mut self, entry: &mut Entry, mirror: &Mirror, now: Time, review: &mut Review) {
        let deadline = entry.workload.start_deadline(mirror, self.site.sync.start_timeout);
        review.squatting_since = deadline.filter(|at| *at <= now);
        review.wakes.push(deadline);
        let Some(synced) = mirror.synced() else { return };

        if let Some(Booking { interval, slot: None }) = entry.booking {
            let slot = self.calendar.place(&format!("{}/{}", self.site.namespace, mirror.name()), interval, now);
            entry.book(&mut self.calendar, Some(Booking { interval, slot: Some(slot) }));
        }
        let mut status = with_slot(mirror, synced, entry.booking, now);
        let mut events = Vec::new();
        match due(mirror, &status, synced, now) {
            Err(at) => review.wakes.push(at),
            // It gets its slot with its acceptance.
            Ok(due) if due.takes_turns(now) && !entry.has_turn => {
                return review.turn_from = Some(self.batch.time_of(mirror.name()).unwrap_or(now));
            }
            Ok(due) => events.push(accept(&mut status, mirror, synced, due.cause, now)),
        }
        if status != mirror.status {
            review.squatting_since = None;
            review.orders.push(entry.write(mirror, status, events));
        }
    }
}

/// What a look at one Mirror finds.
#[derive(Default)]
struct Review {
    orders: Vec<Order>,
    wakes: Vec<Option<Time>>,
    turn_from: Option<Time>,
    squatting_since: Option<Time>,
}

impl Entry {
    /// Sends the unsuspend of a Job that has its slot. For one that waits for a slot, gives when its run was accepted.
    fn start_job(&mut self, mirror: &Mirror, now: Time, review: &mut Review) -> Option<Time> {
        let Some(starting) = &mut self.starting else {
            review.wakes.push(admission::next_window_change(mirror, now));
            return self.workload.admissible(mirror, now).map(|(queued_at, _)| queued_at);
        };
        if !std::mem::replace(&mut starting.sent, true) {
            let unsuspend = Verb::Patch(json!({"spec": {"suspend": false}}), Guard::same_object(&starting.job));
            review
                .orders
                .push(Order { mirror: mirror.meta.clone(), action: Request::on(&starting.job, unsuspend).into() });
        }
        None
    }

    fn book(&mut self, calendar: &mut Calendar, booking: Option<Booking>) {
        std::mem::replace(&mut self.booking, booking).into_iter().for_each(|old| calendar.remove(old));
        booking.into_iter().for_each(|new| calendar.add(new));
    }

    fn write(&mut self, mirror: &Mirror, status: MirrorStatus, events: Vec<Event>) -> Order {
        self.written_from = Some(mirror.meta.version.clone());
        Order {
            mirror: mirror.meta.clone(),
            action: Action { request: Request::write_status(&mirror.meta, status), events },
        }
    }

    /// The reconciler removes the Job, and records the failure.
    fn evict(&mut self) -> Option<Order> {
        let mirror = self.mirror.clone()?;
        let mut status = mirror.status.clone();
        status.current_sync.as_mut()?.cancel(CancelCause::StartTimeout);
        Some(self.write(&mirror, status, Vec::new()))
    }
}
