//! Counts numbers in ranges whose edges are round.

use sareplay_report::profile::Histogram;

/// Fewer numbers than this are better listed.
const MIN_DISTINCT: usize = 11;
const MAX_RANGES: f64 = 30.0;

/// That of distinct `numbers`, each with its count. The counts are multiplied by `scale`.
pub fn histogram(numbers: &[(f64, u64)], scale: f64) -> Option<Histogram> {
    let sizes = || numbers.iter().map(|&(size, _)| size);
    let (low, high) = (sizes().reduce(f64::min)?, sizes().reduce(f64::max)?);
    let is_whole = sizes().all(|size| size.fract() == 0.0);
    let least = ((high - low) / MAX_RANGES).max(if is_whole { 1.0 } else { 0.0 });
    // Doubles must tell its edges apart.
    let least = least.max(low.abs().max(high.abs()) * 1e-14);
    if numbers.len() < MIN_DISTINCT || !(1e-290..1e290).contains(&least) {
        return None;
    }
    let power = least.log10().floor() as i32;
    // Through text, since 3 × 0.1 is not the double nearest to 0.3.
    let round = |digits: i64| format!("{digits}e{power}").parse().unwrap_or(0.0);
    let step = [1, 2, 5, 10].into_iter().find(|&step| round(step) >= least)?;
    let mut index = (low / round(step)).floor() as i64 + 1;
    while round(index * step) > low {
        index -= 1;
    }
    let mut edges: Vec<f64> = vec![round(index * step)];
    while edges[edges.len() - 1] <= high {
        edges.push(round((index + edges.len() as i64) * step));
    }
    let mut counts = vec![0; edges.len() - 1];
    for &(size, count) in numbers {
        counts[edges.partition_point(|&edge| edge <= size) - 1] += count;
    }
    let counts = counts.into_iter().map(|count| (count as f64 * scale).round() as u64).collect();
    Some(Histogram { edges, counts })
}

#[test]
fn edges_are_round_and_every_number_has_a_range() {
    let tenths = Vec::from_iter((-3..=17).map(|n| (f64::from(n) / 10.0, 2)));
    let Histogram { edges, counts } = histogram(&tenths, 1.0).unwrap();
    assert_eq!((edges[0], edges[6], edges[21], counts), (-0.3, 0.3, 1.8, vec![2; 21]));
    for extreme in [f64::INFINITY, f64::MAX] {
        assert!(histogram(&[&tenths[..], &[(extreme, 1)]].concat(), 1.0).is_none());
    }
    assert_eq!(histogram(&[(9e18, 1); 20], 1.0).unwrap().counts, [20]);
}
