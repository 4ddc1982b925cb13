use crossbeam_queue::ArrayQueue;

/// Where items meet, in order, the one baton that lets them through.
///
/// Each turn has a slot for one arrival. Whichever of the item and the baton comes first waits in
/// it, and the thread that brings the other takes both away. So no thread ever waits here.
pub struct Gate<I, B> {
    slots: Box<[ArrayQueue<Arrival<I, B>>]>,
}

enum Arrival<I, B> {
    Item(I),
    Baton(B),
}

impl<I, B> Gate<I, B> {
    /// A gate at which the turns under way are always fewer than `window` apart.
    pub fn new(window: usize) -> Self {
        Gate { slots: (0..window).map(|_| ArrayQueue::new(1)).collect() }
    }

    pub fn bring_item(&self, turn: usize, item: I) -> Option<(I, B)> {
        self.meet(turn, Arrival::Item(item))
    }

    pub fn bring_baton(&self, turn: usize, baton: B) -> Option<(I, B)> {
        self.meet(turn, Arrival::Baton(baton))
    }

    fn meet(&self, turn: usize, arrival: Arrival<I, B>) -> Option<(I, B)> {
        let slot = &self.slots[turn % self.slots.len()];
        match (slot.push(arrival).err()?, slot.pop()) {
            (Arrival::Item(item), Some(Arrival::Baton(baton)))
            | (Arrival::Baton(baton), Some(Arrival::Item(item))) => Some((item, baton)),
            _ => unreachable!("a turn has one item and one baton"),
        }
    }
}
