use std::sync::{Mutex, PoisonError};

/// Keeps the weight of the items under way within a budget, by holding their source back.
pub struct Load<S> {
    budget: usize,
    state: Mutex<State<S>>,
}

struct State<S> {
    weight: usize,
    /// The source that is held back, and the weight of its last item. The next may be as heavy.
    held: Option<(S, usize)>,
}

impl<S> Load<S> {
    pub fn new(budget: usize) -> Load<S> {
        Load { budget, state: Mutex::new(State { weight: 0, held: None }) }
    }

    /// Adds an item, and gives its `source` back if that may go on.
    pub fn add(&self, weight: usize, source: S) -> Option<S> {
        self.change(|state| {
            (state.weight, state.held) = (state.weight + weight, Some((source, weight)))
        })
    }

    /// Takes an item off, and gives the source if that may now go on.
    pub fn remove(&self, weight: usize) -> Option<S> {
        self.change(|state| state.weight -= weight)
    }

    fn change(&self, change: impl FnOnce(&mut State<S>)) -> Option<S> {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        change(state);
        let has_room = |&mut (_, next): &mut (S, usize)| {
            state.weight == 0 || state.weight + next <= self.budget
        };
        state.held.take_if(has_room).map(|(source, _)| source)
    }
}
