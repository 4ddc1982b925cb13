use std::panic::resume_unwind;
use std::thread;

use crossbeam_channel::{Receiver, Sender};

use crate::gate::Gate;
use crate::load::Load;
use crate::spares::Spares;
use crate::{Flow, MakeParallel, Ordered, Parallel, Pipeline, Source, Step, Supply};

/// One turn of the source, on its way through the steps.
struct Job<T, E> {
    turn: usize,
    next_step: usize,
    /// Absent once the job only carries the news of the end.
    item: Option<Box<T>>,
    /// How the run ends, if it ends with this job.
    ending: Option<Result<(), E>>,
    weight: usize,
}

impl<T, E> Job<T, E> {
    fn fail(&mut self, error: E) {
        (self.item, self.ending) = (None, Some(Err(error)));
    }
}

enum Task<'a, T, E> {
    Read(usize, Source<'a, T, E>),
    Advance(Job<T, E>),
    Stop,
}

enum Station<'a, T, E> {
    Parallel(MakeParallel<'a, T, E>),
    Ordered(Gate<Job<T, E>, Ordered<'a, T, E>>),
}

struct Shared<'a, T, E> {
    /// Lets the source have a turn once the job one window earlier is through.
    admission: Gate<(), Source<'a, T, E>>,
    /// Holds the source with the turn that it is to have.
    load: Load<(usize, Source<'a, T, E>)>,
    stations: Vec<Station<'a, T, E>>,
    spares: Spares<T>,
    to_do: Sender<Task<'a, T, E>>,
    tasks: Receiver<Task<'a, T, E>>,
    window: usize,
}

pub fn run<T: Default + Send, E: Send>(
    pipeline: Pipeline<'_, T, E>,
    threads: usize,
    window: usize,
    budget: usize,
) -> Result<(), E> {
    let stations = pipeline.steps.into_iter().map(|step| match step {
        Step::Parallel(make) => Station::Parallel(make),
        Step::Ordered(step) => {
            let gate = Gate::new(window);
            gate.bring_baton(0, step);
            Station::Ordered(gate)
        }
    });
    let (to_do, tasks) = crossbeam_channel::unbounded();
    let shared = Shared {
        admission: Gate::new(window),
        load: Load::new(budget),
        stations: stations.collect(),
        spares: Spares::new(window, budget),
        to_do,
        tasks,
        window,
    };
    (0..window).for_each(|turn| shared.admit(turn));
    shared.offer_source(0, pipeline.source);

    let work = || Worker::new(&shared).work();
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|p| resume_unwind(p)));
        others.fold(work(), Option::or).expect("one worker sees the last job")
    })
}

impl<'a, T, E> Shared<'a, T, E> {
    fn push(&self, task: Task<'a, T, E>) {
        self.to_do.send(task).expect("the receiver lives as long as the sender");
    }

    fn admit(&self, turn: usize) {
        if let Some(((), source)) = self.admission.bring_item(turn, ()) {
            self.push(Task::Read(turn, source));
        }
    }

    fn offer_source(&self, turn: usize, source: Source<'a, T, E>) {
        if let Some(((), source)) = self.admission.bring_baton(turn, source) {
            self.push(Task::Read(turn, source));
        }
    }
}

struct Worker<'s, 'a, T, E> {
    shared: &'s Shared<'a, T, E>,
    /// This worker's own copy of each parallel step that it has run.
    parallel: Vec<Option<Parallel<'a, T, E>>>,
    /// The item that is most likely still in this core's cache.
    warm_item: Option<Box<T>>,
    ending: Option<Result<(), E>>,
}

/// However a worker leaves, by the end or by a panic, the next one is told to leave too.
impl<T, E> Drop for Worker<'_, '_, T, E> {
    fn drop(&mut self) {
        self.shared.push(Task::Stop);
    }
}

impl<'s, 'a, T: Default, E> Worker<'s, 'a, T, E> {
    fn new(shared: &'s Shared<'a, T, E>) -> Self {
        let parallel = shared.stations.iter().map(|_| None).collect();
        Worker { shared, parallel, warm_item: None, ending: None }
    }

    fn work(mut self) -> Option<Result<(), E>> {
        while self.ending.is_none() {
            let job = match self.shared.tasks.recv() {
                Ok(Task::Read(turn, source)) => self.read(turn, source),
                Ok(Task::Advance(job)) => job,
                Ok(Task::Stop) | Err(_) => break,
            };
            self.advance(job);
        }
        self.ending.take()
    }

    fn read(&mut self, turn: usize, mut source: Source<'a, T, E>) -> Job<T, E> {
        let mut item = self.shared.spares.take(&mut self.warm_item);
        let supply = source(&mut item);
        let mut job = Job { turn, next_step: 0, item: Some(item), ending: None, weight: 0 };
        match supply {
            Ok(Supply::Item(weight)) => {
                job.weight = weight;
                self.shared.spares.expect(weight);
                if let Some((turn, source)) = self.shared.load.add(weight, (turn + 1, source)) {
                    self.shared.offer_source(turn, source);
                }
            }
            Ok(Supply::End) => (job.item, job.ending) = (None, Some(Ok(()))),
            Err(error) => job.fail(error),
        }
        job
    }

    /// Carries `job` on until it is through, or early at a gate.
    fn advance(&mut self, mut job: Job<T, E>) {
        while let Some(station) = self.shared.stations.get(job.next_step) {
            match station {
                Station::Parallel(make) => {
                    let step = &mut self.parallel[job.next_step];
                    if let Some(item) = &mut job.item
                        && let Err(error) = step.get_or_insert_with(make)(item)
                    {
                        job.fail(error);
                    }
                    job.next_step += 1;
                }
                Station::Ordered(gate) => match gate.bring_item(job.turn, job) {
                    Some((due, step)) => job = self.drain(gate, due, step),
                    None => return,
                },
            }
        }
        self.retire(job);
    }

    /// Runs an ordered step on `job` and on those that wait behind it, and returns the last.
    fn drain(
        &mut self,
        gate: &Gate<Job<T, E>, Ordered<'a, T, E>>,
        mut job: Job<T, E>,
        mut step: Ordered<'a, T, E>,
    ) -> Job<T, E> {
        loop {
            match job.item.as_mut().map(|item| step(item)) {
                Some(Ok(Flow::Last)) => job.ending = Some(Ok(())),
                Some(Err(error)) => job.fail(error),
                Some(Ok(Flow::Continue)) | None => {}
            }
            job.next_step += 1;
            if job.ending.is_some() {
                return job;
            }
            let Some(next) = gate.bring_baton(job.turn + 1, step) else { return job };
            if job.next_step == self.shared.stations.len() {
                self.retire(job);
            } else {
                self.shared.push(Task::Advance(job));
            }
            (job, step) = next;
        }
    }

    fn retire(&mut self, job: Job<T, E>) {
        if job.ending.is_some() {
            return self.ending = job.ending;
        }
        if let Some(item) = job.item {
            self.shared.spares.put(item, job.weight, &mut self.warm_item);
        }
        if let Some((turn, source)) = self.shared.load.remove(job.weight) {
            self.shared.offer_source(turn, source);
        }
        self.shared.admit(job.turn + self.shared.window);
    }
}
