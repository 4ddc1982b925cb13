//! A child JVM, and the instances of one class in it.
//!
//! Its standard input is a two-way pipe, and both its outputs are our standard error. So nothing
//! that is printed, by Java or by the JVM itself, can reach the stream.

use std::collections::HashMap;
use std::io::{self, BufReader, IoSlice, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, fs, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use sareplay_core::{Fatal, Result};

use super::wire;

const START_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Jvm {
    child: Mutex<Child>,
    pipe: Mutex<UnixStream>,
    waiting: Waiting,
    last_id: AtomicU32,
    timeout: Duration,
    _source: tempfile::TempDir,
}

/// Who waits for the replies to each instance, until the pipe closes.
type Waiting = Arc<Mutex<Option<HashMap<u32, Sender<Vec<u8>>>>>>;

pub struct Instance {
    jvm: Arc<Jvm>,
    id: u32,
    replies: Receiver<Vec<u8>>,
}

impl Jvm {
    /// Returns once an instance of `class` has been made.
    pub fn start(
        jars: &[PathBuf],
        class: &str,
        options: &[String],
        timeout: Duration,
    ) -> Result<Arc<Jvm>> {
        let (source, (pipe, theirs)) = (tempfile::tempdir()?, UnixStream::pair()?);
        let host = source.path().join("Host.java");
        fs::write(&host, include_str!("Host.java"))?;
        let java = env::var_os("JAVA_HOME")
            .map_or("java".into(), |home| PathBuf::from(home).join("bin/java"));
        let child = (Command::new(&java).arg("-Dfile.encoding=UTF-8").args(options))
            .arg(host)
            .args([source.path().as_os_str(), class.as_ref()])
            .args(jars)
            .stdin(OwnedFd::from(theirs))
            .stdout(io::stderr())
            // The terminal's signals are ours to answer. It ends when its pipe closes.
            .process_group(0)
            .spawn()
            .map_err(|why| {
                format!("cannot run {}: {why}; install a JDK, or set JAVA_HOME", java.display())
            })?;

        let (waiting, replies) = (Arc::new(Mutex::new(Some(HashMap::new()))), pipe.try_clone()?);
        let shared = Arc::clone(&waiting);
        thread::Builder::new().name("jvm".to_owned()).spawn(move || {
            // However that ends, the instances learn of it from their channels.
            let _ = dispatch(replies, &shared);
            *lock(&shared) = None;
        })?;
        pipe.set_write_timeout(Some(START_TIMEOUT.max(timeout)))?;
        let (child, pipe) = (Mutex::new(child), Mutex::new(pipe));
        let jvm =
            Arc::new(Jvm { child, pipe, waiting, last_id: 0.into(), timeout, _source: source });
        let reply = jvm.instance().call_within(&[0; 4], START_TIMEOUT.max(timeout));
        let reply = reply
            .map_err(|Fatal(why)| why + "; it must be a JDK 11 or later, and not only a runtime")?;
        wire::read_reply(&reply, |_, _| Ok(()))
            .map_err(|why| format!("cannot load {class}: {why}"))?;
        Ok(jvm)
    }

    pub fn instance(self: &Arc<Jvm>) -> Instance {
        let (id, (sender, replies)) =
            (self.last_id.fetch_add(1, Ordering::Relaxed), crossbeam_channel::bounded(1));
        if let Some(waiting) = &mut *lock(&self.waiting) {
            waiting.insert(id, sender);
        }
        Instance { jvm: Arc::clone(self), id, replies }
    }

    /// A message is its instance, its length and its bytes. An empty one ends the instance.
    fn send(&self, id: u32, message: &[u8]) -> io::Result<()> {
        let (head, mut pipe) = ([id, message.len() as u32].map(u32::to_be_bytes), lock(&self.pipe));
        let head = head.as_flattened();
        let written = pipe.write_vectored(&[IoSlice::new(head), IoSlice::new(message)])?;
        pipe.write_all(&head[written.min(head.len())..])?;
        pipe.write_all(&message[written.saturating_sub(head.len())..])
    }

    fn death(&self) -> Fatal {
        let mut child = lock(&self.child);
        // Its pipe closes a moment before it has ended.
        for _ in 0..200 {
            if let Ok(Some(status)) = child.try_wait() {
                return Fatal(format!("the JVM ended ({status})"));
            }
            thread::sleep(Duration::from_millis(10));
        }
        Fatal("the JVM closed its pipe".to_owned())
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        let mut child = lock(&self.child);
        // It may have ended already.
        let _ = child.kill().and_then(|()| child.wait());
    }
}

impl Instance {
    pub fn call(&self, request: &[u8]) -> Result<Vec<u8>, Fatal> {
        self.call_within(request, self.jvm.timeout)
    }

    fn call_within(&self, request: &[u8], timeout: Duration) -> Result<Vec<u8>, Fatal> {
        self.jvm.send(self.id, request).map_err(|_| self.jvm.death())?;
        self.replies.recv_timeout(timeout).map_err(|error| match error {
            RecvTimeoutError::Disconnected => self.jvm.death(),
            RecvTimeoutError::Timeout => Fatal(format!(
                "the JVM gave no answer for {timeout:?}; if it is only slow, raise hang_seconds"
            )),
        })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(waiting) = &mut *lock(&self.jvm.waiting) {
            waiting.remove(&self.id);
        }
        // A JVM that has gone has no instance to end.
        let _ = self.jvm.send(self.id, &[]);
    }
}

fn dispatch(replies: UnixStream, waiting: &Waiting) -> io::Result<()> {
    let mut replies = BufReader::with_capacity(64 << 10, replies);
    loop {
        let (mut head, mut reply) = ([[0; 4]; 2], Vec::new());
        replies.read_exact(head.as_flattened_mut())?;
        let [id, len] = head.map(u32::from_be_bytes);
        reply.resize(len as usize, 0);
        replies.read_exact(&mut reply)?;
        if let Some(instance) = lock(waiting).as_ref().and_then(|waiting| waiting.get(&id)) {
            // It may have given up waiting.
            let _ = instance.try_send(reply);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
