//! Real cycles, with real pods and volumes, and what they leave in the services' memory.

use falcon_e2e::Site;

use crate::figure::Figure;
use crate::fleet::services;

const MIRRORS: u8 = 4;
/// For each Mirror: those that let the heaps reach their size, and then those that are measured.
const WARM_UP: u8 = 10;
const CYCLES: u8 = 50;
/// Flat: a leak of 5 KiB in each cycle would pass this.
const GROWTH_MIB: f64 = 1.0;

pub fn measure(_seed: u64) -> Vec<Figure> {
    // What the large site has freed would hide a leak.
    services::replace_pods();
    let site = Site::shared();
    let mirrors = (0..MIRRORS).map(|n| site.mirror(&format!("enduring{n}")).built_in().default_server().create());
    let mirrors = Vec::from_iter(mirrors);
    let heaps_after = |generations: std::ops::RangeInclusive<u8>| {
        std::thread::scope(|scope| {
            for mirror in &mirrors {
                let generations = generations.clone();
                scope.spawn(move || {
                    mirror.wait_settled();
                    generations.for_each(|generation| mirror.publish(generation));
                    mirror.wait_settled();
                });
            }
        });
        services::usage().iter().map(|service| service.heap_kib).sum::<f64>() / 1024.0
    };
    let warm = heaps_after(2..=WARM_UP);
    let end = heaps_after(WARM_UP + 1..=WARM_UP + CYCLES);
    vec![Figure::within("endurance", end, "MiB", warm, GROWTH_MIB)]
}
