//! Sorts records into pages of 64 lanes by where they are. An entity keeps its lane while it stays
//! in its cell, so what a viewer knows of a page, and what changed in it, are each one word.

use bevy_math::{IVec2, Vec3, Vec3Swizzles, Vec4};
use bevy_platform::collections::HashMap;
use smallvec::SmallVec;

use super::records::{Changes, Reach, Record, Records, Slot};
use crate::{protocol::Space, room::Settings};

/// An entity leaves a view this much further out than it entered, so the edge does not flicker.
const LEAVE_FACTOR: f32 = 1.0 + 1.0 / 32.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub page: u32,
    pub lane: u8,
}

impl Place {
    pub fn bit(self) -> u64 {
        1 << self.lane
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Home {
    Everywhere,
    Cell(IVec2),
    /// Offered to no viewer.
    #[default]
    Nowhere,
}

/// The positions of four lanes.
#[derive(Clone, Copy, Default)]
struct Quad {
    x: Vec4,
    y: Vec4,
    z: Vec4,
}

/// Which lanes changed in this round.
#[derive(Clone, Copy, Default)]
pub(super) struct News {
    /// Emptied. Such a lane still names its old slot, and is not filled before the next round.
    pub vacated: u64,
    pub near: u64,
    pub far: u64,
    pub turn: u64,
    pub values: u64,
    pub private: u64,
    pub whole: u64,
}

#[derive(Default)]
pub(super) struct Page {
    home: Home,
    quads: Vec<Quad>,
    pub slots: Vec<Slot>,
    pub occupied: u64,
    pub gated: u64,
    pub private: u64,
    pub always_near: u64,
    pub news: News,
    has_news: bool,
}

/// Which lanes are within each of the three radii of a viewpoint.
#[derive(Clone, Copy, Default)]
pub(super) struct Ranges {
    pub enter: u64,
    pub stay: u64,
    pub near: u64,
}

#[derive(Default)]
struct Shelf {
    pages: SmallVec<[u32; 4]>,
    /// The pages before this one are full.
    first_open: usize,
}

pub(super) struct Grid {
    pub pages: Vec<Page>,
    free: Vec<u32>,
    shelves: HashMap<Home, Shelf>,
    with_news: Vec<u32>,
    space: Space,
    cells_per_metre: f32,
    /// Squared, in the order of [`Ranges`].
    radii: [f32; 3],
}

impl Grid {
    pub fn new(settings: &Settings) -> Self {
        let radius = settings.view_radius.unwrap_or(f32::INFINITY);
        let stay = (radius * LEAVE_FACTOR).min(radius + settings.precision * 50.0);
        Self {
            pages: Vec::new(),
            free: Vec::new(),
            shelves: HashMap::new(),
            with_news: Vec::new(),
            space: settings.space,
            cells_per_metre: stay.recip(),
            radii: [radius, stay, settings.near_distance()].map(|radius| radius * radius),
        }
    }

    /// Cells tile the ground, which in 3D is x and z.
    pub fn cell(&self, position: Vec3) -> IVec2 {
        let ground = if self.space == Space::TwoD { position.xy() } else { position.xz() };
        (ground * self.cells_per_metre).floor().as_ivec2()
    }

    pub fn pages_of(&self, home: Home) -> &[u32] {
        self.shelves.get(&home).map_or(&[], |shelf| &shelf.pages)
    }

    /// Every page that is offered to anyone, in the order of their numbers.
    pub fn offered_pages(&self) -> impl Iterator<Item = u32> {
        (0..)
            .zip(&self.pages)
            .filter(|(_, page)| page.occupied != 0 && page.home != Home::Nowhere)
            .map(|(index, _)| index)
    }

    #[inline]
    pub fn ranges(&self, page: &Page, from: Vec3) -> Ranges {
        let [enter, stay, near] = self.radii.map(Vec4::splat);
        let (x, y, z) = (Vec4::splat(from.x), Vec4::splat(from.y), Vec4::splat(from.z));
        page.quads.iter().rev().fold(Ranges::default(), |ranges, quad| {
            let (x, y, z) = (quad.x - x, quad.y - y, quad.z - z);
            let squared = x * x + y * y + z * z;
            let push = |lanes: u64, radius| lanes << 4 | u64::from(squared.cmple(radius).bitmask());
            Ranges {
                enter: push(ranges.enter, enter),
                stay: push(ranges.stay, stay),
                near: push(ranges.near, near),
            }
        })
    }

    /// Forgets the last round's news and frees the pages that it emptied.
    pub fn begin_round(&mut self) {
        let mut thinned = Vec::new();
        for index in self.with_news.drain(..) {
            let page = &mut self.pages[index as usize];
            page.has_news = false;
            if std::mem::take(&mut page.news).vacated != 0 {
                thinned.push(page.home);
            }
        }
        thinned.dedup();
        for home in thinned {
            let Some(shelf) = self.shelves.get_mut(&home) else { continue };
            shelf.first_open = 0;
            shelf.pages.retain(|index| {
                let is_empty = self.pages[*index as usize].occupied == 0;
                self.free.extend(is_empty.then_some(*index));
                !is_empty
            });
            if shelf.pages.is_empty() {
                self.shelves.remove(&home);
            }
        }
    }

    /// Moves each touched record to where it now belongs, and notes its changes there.
    pub fn update(&mut self, records: &mut Records) {
        for index in 0..records.touched.len() {
            let slot = records.touched[index];
            let record = &mut records[slot];
            let home = self.home_of(record);
            if let Some(old) =
                record.place.take_if(|place| Some(self.pages[place.page as usize].home) != home)
            {
                let page = self.note_news(old.page);
                page.occupied &= !old.bit();
                page.news.vacated |= old.bit();
            }
            let Some(home) = home else { continue };
            let place = *record.place.get_or_insert_with(|| self.take_lane(home, slot));
            let page = self.note_news(place.page);
            let set = |lanes: &mut u64, on: bool| {
                *lanes = *lanes & !place.bit() | u64::from(on) << place.lane
            };
            set(&mut page.gated, !record.gates.is_empty());
            set(&mut page.private, record.has_private);
            set(&mut page.news.private, record.changes.contains(Changes::PRIVATE));
            set(&mut page.always_near, record.always_near);
            set(&mut page.news.near, record.changes.contains(Changes::NEAR));
            set(&mut page.news.turn, record.changes.contains(Changes::TURN));
            set(&mut page.news.far, record.changes.contains(Changes::FAR));
            set(&mut page.news.values, record.changes.contains(Changes::VALUES));
            set(&mut page.news.whole, record.changes.contains(Changes::WHOLE));
            if let (Home::Cell(_), Some(anchor)) = (home, record.anchor) {
                let (quad, lane) = (usize::from(place.lane / 4), usize::from(place.lane % 4));
                page.quads.resize(page.quads.len().max(quad + 1), Quad::default());
                let quad = &mut page.quads[quad];
                (quad.x[lane], quad.y[lane], quad.z[lane]) = anchor.into();
            }
        }
    }

    fn home_of(&self, record: &Record) -> Option<Home> {
        match (record.reach, record.anchor) {
            _ if record.changes.contains(Changes::DIED) => None,
            (Reach::Everyone, _) => Some(Home::Everywhere),
            (Reach::Nearby, Some(anchor)) => Some(Home::Cell(self.cell(anchor))),
            (Reach::Nearby, None) | (Reach::Itself, _) => Some(Home::Nowhere),
        }
    }

    fn note_news(&mut self, index: u32) -> &mut Page {
        let page = &mut self.pages[index as usize];
        if !std::mem::replace(&mut page.has_news, true) {
            self.with_news.push(index);
        }
        page
    }

    fn take_lane(&mut self, home: Home, slot: Slot) -> Place {
        let shelf = self.shelves.entry(home).or_default();
        loop {
            if shelf.first_open == shelf.pages.len() {
                let index = self.free.pop().unwrap_or_else(|| {
                    self.pages.push(Page::default());
                    self.pages.len() as u32 - 1
                });
                self.pages[index as usize] = Page { home, ..Page::default() };
                shelf.pages.push(index);
            }
            let index = shelf.pages[shelf.first_open];
            let page = &mut self.pages[index as usize];
            let lane = (page.occupied | page.news.vacated).trailing_ones() as usize;
            if lane < 64 {
                page.occupied |= 1 << lane;
                page.slots.resize(page.slots.len().max(lane + 1), 0);
                page.slots[lane] = slot;
                return Place { page: index, lane: lane as u8 };
            }
            shelf.first_open += 1;
        }
    }
}

/// The set lanes of a mask, lowest first.
#[inline]
pub(super) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
