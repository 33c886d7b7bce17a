//! What one viewer sees, and what of it is new in this round.

use std::ops::Range;

use bevy_math::{IVec2, Vec3};
use bevy_platform::collections::HashMap;

use super::{
    grants::{Clearance, Grants},
    grid::{Grid, Home, Place, Ranges, lanes},
    pending::{Marker, Needs},
    records::{Changes, Records, Slot},
};
use crate::protocol::NetId;

/// Who is looking, and from where.
pub(super) struct Eyes {
    pub clearance: Clearance,
    /// A watcher sees at any distance.
    pub is_watcher: bool,
    pub position: Option<Vec3>,
    /// The player's body and own entity, which are seen wherever they are.
    pub body: Option<Slot>,
    pub own: Option<Slot>,
}

/// The lanes of one page that a viewer has in view, and those whose near track it holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    known: u64,
    near: u64,
}

/// Working space that all of a room's viewers use in turn. `held` is all zeros between them.
#[derive(Default)]
pub(super) struct Scratch {
    held: Vec<Held>,
    loaded: Vec<u32>,
    /// The ids that entered or left, while any value holds a reference.
    crossed: Vec<NetId>,
    /// The pages in and around each cell that has had a viewer in this round, as parts of `nearby`.
    cells: HashMap<IVec2, Range<usize>>,
    nearby: Vec<u32>,
}

impl Scratch {
    pub fn begin_round(&mut self, grid: &Grid) {
        self.held.resize(grid.pages.len(), Held::default());
        self.cells.clear();
        self.nearby.clear();
    }

    fn pages_around(&mut self, cell: IVec2, grid: &Grid) -> Range<usize> {
        let find = || {
            let start = self.nearby.len();
            let cells = (0..9).map(|step| cell + IVec2::new(step % 3 - 1, step / 3 - 1));
            self.nearby.extend(cells.flat_map(|cell| grid.pages_of(Home::Cell(cell))));
            start..self.nearby.len()
        };
        self.cells.entry(cell).or_insert_with(find).clone()
    }
}

#[derive(Default)]
pub(super) struct Sight {
    /// Sorted by page, with nothing empty.
    pages: Vec<(u32, Held)>,
    body: Option<Slot>,
    pub grants: Grants,
}

impl Sight {
    /// What it held at the end of the last round.
    pub fn slots(&self, grid: &Grid) -> impl Iterator<Item = Slot> {
        self.pages.iter().flat_map(move |(page, held)| {
            lanes(held.known).map(move |lane| grid.pages[*page as usize].slots[lane])
        })
    }

    fn held_at(&self, place: Place) -> Option<Held> {
        let at = self.pages.binary_search_by_key(&place.page, |(page, _)| *page).ok()?;
        Some(self.pages[at].1).filter(|held| held.known & place.bit() != 0)
    }

    pub fn sees_id(&self, records: &Records, id: NetId) -> bool {
        records.slot_of_id(id).and_then(|slot| self.held_at(records[slot].place?)).is_some()
    }

    pub fn update(
        &mut self,
        eyes: &Eyes,
        records: &Records,
        grid: &Grid,
        scratch: &mut Scratch,
        marker: &mut Marker,
    ) {
        let own = [eyes.body, eyes.own].map(|slot| records[slot?].place);
        let is_recleared = self.grants.set_clearance(eyes.clearance);
        let mut pass = Pass {
            eyes,
            records,
            grid,
            scratch,
            marker,
            own,
            grants: &mut self.grants,
            is_recleared,
        };
        pass.load(&self.pages);

        self.pages.clear();
        let everything = Ranges { enter: !0, stay: !0, near: !0 };
        if eyes.is_watcher {
            grid.offered_pages().for_each(|page| pass.visit(page, everything, &mut self.pages));
        } else {
            for page in grid.pages_of(Home::Everywhere) {
                pass.visit(*page, everything, &mut self.pages);
            }
        }
        if let Some(position) = eyes.position.filter(|_| records.codec.format.view_radius.is_some())
        {
            for at in pass.scratch.pages_around(grid.cell(position), grid) {
                let page = pass.scratch.nearby[at];
                pass.visit(
                    page,
                    grid.ranges(&grid.pages[page as usize], position),
                    &mut self.pages,
                );
            }
        }
        for place in own.into_iter().flatten() {
            if self.pages.iter().rev().all(|(page, _)| *page != place.page) {
                pass.visit(place.page, Ranges::default(), &mut self.pages);
            }
        }
        pass.drop_unvisited();
        self.pages.sort_unstable_by_key(|(page, _)| *page);

        // A body is sent exactly, so any change of pose counts, and so does becoming or ceasing
        // to be the body.
        let was = std::mem::replace(&mut self.body, eyes.body);
        let moved = eyes
            .body
            .filter(|slot| was != eyes.body || records[*slot].changes.contains(Changes::PLACE));
        for slot in moved.into_iter().chain(was.filter(|_| was != eyes.body)) {
            self.mark_if_seen(records, slot, Needs::MOTION, marker);
        }
        for (holder, value) in scratch.crossed.drain(..).flat_map(|id| records.referrers(id)) {
            if self.grants.shows(holder, value) {
                self.mark_if_seen(records, holder, Needs::LINKS, marker);
            }
        }
    }

    fn mark_if_seen(&self, records: &Records, slot: Slot, needs: Needs, marker: &mut Marker) {
        if let Some((place, held)) =
            records[slot].place.and_then(|place| Some((place, self.held_at(place)?)))
        {
            marker.mark(slot, needs, held.near & place.bit() != 0);
        }
    }
}

/// One viewer's selection in one round.
struct Pass<'a, 'b> {
    eyes: &'a Eyes,
    records: &'a Records,
    grid: &'a Grid,
    scratch: &'a mut Scratch,
    marker: &'a mut Marker<'b>,
    /// The body, then the player.
    own: [Option<Place>; 2],
    grants: &'a mut Grants,
    is_recleared: bool,
}

impl Pass<'_, '_> {
    /// Spreads what the viewer holds over the pages, following each entity that changed lane.
    fn load(&mut self, pages: &[(u32, Held)]) {
        for (index, held) in pages {
            let page = &self.grid.pages[*index as usize];
            let kept = held.known & !page.news.vacated;
            self.hold(*index, kept, held.near & kept);
            for lane in lanes(held.known & page.news.vacated) {
                match self.records[page.slots[lane]].place {
                    Some(place) => {
                        self.hold(place.page, place.bit(), (held.near >> lane & 1) << place.lane)
                    }
                    None => self.leave(page.slots[lane]),
                }
            }
        }
    }

    fn hold(&mut self, page: u32, known: u64, near: u64) {
        let held = &mut self.scratch.held[page as usize];
        held.known |= known;
        held.near |= near;
        self.scratch.loaded.push(page);
    }

    fn cross(&mut self, slot: Slot) {
        if self.records.has_links() {
            self.scratch.crossed.push(self.records[slot].id);
        }
    }

    fn leave(&mut self, slot: Slot) {
        self.marker.leave(slot);
        self.grants.forget(slot);
        self.cross(slot);
    }

    #[inline]
    fn visit(&mut self, index: u32, ranges: Ranges, pages: &mut Vec<(u32, Held)>) {
        let page = &self.grid.pages[index as usize];
        let held = std::mem::take(&mut self.scratch.held[index as usize]);
        let [body, player] =
            self.own.map(|place| place.filter(|place| place.page == index).map_or(0, Place::bit));

        let mut visible = (ranges.enter | ranges.stay & held.known) & page.occupied;
        for lane in lanes(visible & page.gated) {
            let gates = &self.records[page.slots[lane]].gates;
            if !gates.iter().all(|gate| self.eyes.clearance.passes(gate)) {
                visible &= !(1 << lane);
            }
        }
        visible |= body | player;
        for lane in lanes(held.known & !visible) {
            self.leave(page.slots[lane]);
        }
        if visible == 0 {
            return;
        }

        let entered = visible & !held.known;
        let (mut whole, mut values) =
            (entered | visible & page.news.whole, visible & page.news.values);
        let in_doubt =
            if self.is_recleared { visible } else { entered | visible & page.news.private };
        for lane in lanes(in_doubt & page.private) {
            let needs = self.grants.review(self.records, page.slots[lane]);
            whole |= u64::from(needs == Needs::WHOLE) << lane;
            values |= u64::from(needs == Needs::VALUES) << lane;
        }
        let wants_near = ranges.near | page.always_near | body | player;
        // A near track stays good in the far band, so it is replaced only when it ends.
        let stale = held.near & page.news.near | !held.near & (page.news.far | wants_near);
        let motion = whole | visible & stale;
        let near = visible & (held.near & !motion | wants_near & motion);
        let turn = near & page.news.turn & !body;
        for lane in lanes(motion | values | turn) {
            let flag = |mask: u64, needs: Needs| needs.bits() * (mask >> lane & 1) as u8;
            let needs = flag(motion, Needs::MOTION)
                | flag(values, Needs::VALUES)
                | flag(whole, Needs::WHOLE)
                | flag(turn, Needs::TURN);
            self.marker.mark(
                page.slots[lane],
                Needs::from_bits_retain(needs),
                near >> lane & 1 == 1,
            );
        }
        if self.records.has_links() {
            lanes(entered).for_each(|lane| self.cross(page.slots[lane]));
        }
        pages.push((index, Held { known: visible, near }));
    }

    /// What is still held lies in pages that are no longer in range.
    fn drop_unvisited(&mut self) {
        while let Some(index) = self.scratch.loaded.pop() {
            for lane in lanes(std::mem::take(&mut self.scratch.held[index as usize]).known) {
                self.leave(self.grid.pages[index as usize].slots[lane]);
            }
        }
    }
}
