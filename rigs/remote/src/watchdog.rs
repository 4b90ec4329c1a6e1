//! A child process that is killed when it takes too long, or is dropped.

use std::process::Child;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Watchdog {
    deadline: Arc<Mutex<Option<Instant>>>,
    /// The thread ends when the sender is dropped.
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Watchdog {
    pub fn new(child: Child) -> Self {
        let (deadline, (sender, receiver)) = (Arc::default(), channel());
        let shared = Arc::clone(&deadline);
        let thread = thread::spawn(move || watch(child, &shared, &receiver));
        Self { deadline, thread: Some((sender, thread)) }
    }

    /// The result of `work`, unless it waited for the child for too long.
    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let deadline = Instant::now() + PATIENCE;
        *self.deadline.lock().unwrap() = Some(deadline);
        let result = work();
        *self.deadline.lock().unwrap() = None;
        (Instant::now() < deadline).then_some(result)
    }
}

fn watch(mut child: Child, deadline: &Mutex<Option<Instant>>, dropped: &Receiver<()>) {
    while dropped.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout)
        && deadline.lock().unwrap().is_none_or(|deadline| Instant::now() < deadline)
    {}
    // It may have ended already.
    let _ = child.kill();
    let _ = child.wait();
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
