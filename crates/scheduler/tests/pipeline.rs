//! The promises of a pipeline, on one thread and on many.

use std::num::NonZero;
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use sareplay_scheduler::{Flow, Pipeline, Supply, budget, window};

fn thread_counts() -> impl Iterator<Item = NonZero<usize>> {
    [1, 2, 3, 8, 100].into_iter().filter_map(NonZero::new)
}

fn counting<'a>(len: usize) -> Pipeline<'a, usize, usize> {
    let mut numbers = 0..len;
    Pipeline::new(move |item| {
        Ok(numbers.next().map(|n| *item = n).map_or(Supply::End, |()| Supply::Item(1)))
    })
}

/// Lets other items overtake this one now and then.
fn dawdle(item: &mut usize) -> Result<(), usize> {
    if item.is_multiple_of(7) {
        std::thread::yield_now();
    }
    Ok(())
}

fn collect(seen: &mut Vec<usize>) -> impl FnMut(&mut usize) -> Result<Flow, usize> {
    |item| {
        seen.push(*item);
        Ok(Flow::Continue)
    }
}

#[test]
fn every_ordered_step_sees_every_item_in_order() {
    for threads in thread_counts() {
        let (mut early, mut late) = (Vec::new(), Vec::new());
        let pipeline = counting(5000).parallel(|| dawdle).ordered(collect(&mut early));
        pipeline.parallel(|| dawdle).ordered(collect(&mut late)).run(threads).unwrap();
        assert_eq!(early, Vec::from_iter(0..5000));
        assert_eq!(late, early);
    }
}

#[test]
fn the_earliest_error_wins_and_all_before_it_goes_through() {
    for threads in thread_counts() {
        let mut seen = Vec::new();
        let fail_from = |first| {
            move || move |item: &mut usize| if *item >= first { Err(*item) } else { dawdle(item) }
        };
        let pipeline = counting(usize::MAX).parallel(fail_from(301)).parallel(fail_from(300));
        assert_eq!(pipeline.ordered(collect(&mut seen)).run(threads), Err(300));
        assert_eq!(seen, Vec::from_iter(0..300));
    }
}

#[test]
fn an_ordered_step_can_end_the_run_before_a_later_error() {
    for threads in thread_counts() {
        let mut seen = Vec::new();
        let result = counting(usize::MAX)
            .parallel(|| |item: &mut usize| if *item > 50 { Err(*item) } else { Ok(()) })
            .ordered(|item| Ok(if *item == 50 { Flow::Last } else { Flow::Continue }))
            .ordered(collect(&mut seen))
            .run(threads);
        assert_eq!((result, seen), (Ok(()), Vec::from_iter(0..=50)));
    }
}

#[test]
fn the_source_never_runs_further_ahead_than_the_window_or_past_a_heavy_item() {
    for threads in thread_counts() {
        let (committed, mut next) = (AtomicUsize::new(0), 0_usize);
        let source = |_: &mut usize| {
            let under_way = next - committed.load(SeqCst);
            assert!(under_way < if next % 100 == 1 { 1 } else { window(threads) });
            next += 1;
            Ok::<_, usize>(match next {
                2001 => Supply::End,
                _ if next % 100 == 1 => Supply::Item(budget(threads) + 1),
                _ => Supply::Item(1),
            })
        };
        let commit = |_: &mut usize| {
            std::thread::yield_now();
            committed.fetch_add(1, SeqCst);
            Ok(Flow::Continue)
        };
        Pipeline::new(source).parallel(|| dawdle).ordered(commit).run(threads).unwrap();
        assert_eq!(committed.into_inner(), 2000);
    }
}

#[test]
fn as_many_items_are_under_way_as_the_threads_and_the_budget_allow() {
    for (threads, weight, at_once) in [(64, 300 << 10, 64), (12, 1 << 20, 12), (12, 4 << 20, 4)] {
        let (meeting, under_way, mut left) =
            (Barrier::new(at_once), AtomicUsize::new(0), 3 * at_once);
        let source = |_: &mut usize| {
            let Some(rest) = left.checked_sub(1) else { return Ok::<_, usize>(Supply::End) };
            left = rest;
            assert!(
                (under_way.fetch_add(1, SeqCst) + 1) * weight
                    <= budget(NonZero::new(threads).unwrap())
            );
            Ok(Supply::Item(weight))
        };
        let meet = |_: &mut usize| {
            meeting.wait();
            under_way.fetch_sub(1, SeqCst);
            Ok(())
        };
        Pipeline::new(source).parallel(|| meet).run(NonZero::new(threads).unwrap()).unwrap();
    }
}

#[test]
fn a_worker_that_is_early_at_a_gate_goes_on_to_other_items() {
    // Item 0 is held until item 2 is taken up, by the worker that has left item 1 at the gate.
    let (meeting, mut seen) = (Barrier::new(2), Vec::new());
    let hold = |item: &mut usize| {
        if *item != 1 {
            meeting.wait();
        }
        Ok(())
    };
    counting(3)
        .parallel(|| hold)
        .ordered(collect(&mut seen))
        .run(NonZero::new(2).unwrap())
        .unwrap();
    assert_eq!(seen, [0, 1, 2]);
}

#[test]
fn a_panic_stops_every_worker_and_is_passed_on() {
    for threads in thread_counts() {
        let step = |item: &mut usize| if *item == 40 { panic!("forty") } else { Ok(()) };
        let panic =
            std::panic::catch_unwind(|| counting(usize::MAX).parallel(|| step).run(threads));
        assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"forty"));
    }
}
