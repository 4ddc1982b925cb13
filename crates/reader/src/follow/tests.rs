use std::fs;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use super::*;

/// Time passes only while the follower sleeps.
struct FakeTimer(Mutex<Instant>);

impl Timer for FakeTimer {
    fn now(&self) -> Instant {
        *self.0.lock().unwrap()
    }

    fn sleep(&self, time: Duration) {
        *self.0.lock().unwrap() += time;
    }
}

struct Folder(PathBuf, Arc<AtomicUsize>);

impl Listing for Folder {
    fn files(&self) -> Result<Vec<PathBuf>, Error> {
        self.1.fetch_add(1, Ordering::Relaxed);
        crate::list(std::slice::from_ref(&self.0))
    }

    fn is_own(&self, _: &Path) -> bool {
        false
    }
}

struct Scene {
    root: tempfile::TempDir,
    follower: Follower,
    timer: Arc<FakeTimer>,
    wait: BatchWait,
    listings: Arc<AtomicUsize>,
}

impl Scene {
    fn new() -> Scene {
        let (root, listings) = (tempfile::tempdir().unwrap(), Arc::<AtomicUsize>::default());
        fs::create_dir(root.path().join("logs")).unwrap();
        let how = Following {
            lines: Default::default(),
            until: Some(Arc::default()),
            bounds: Bounds::default(),
            accepts_loss: false,
            encoding: encoding_rs::UTF_8,
            progress: crate::Progress::default(),
            notify: Arc::new(|_| {}),
        };
        let timer = Arc::new(FakeTimer(Mutex::new(Instant::now())));
        let folder = Box::new(Folder(root.path().join("logs"), Arc::clone(&listings)));
        let mut follower = Follower::with_timer(folder, how, Arc::clone(&timer) as _);
        follower.seek(&mut BTreeMap::new()).unwrap();
        Scene { root, follower, timer, wait: BatchWait::NONE, listings }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("logs").join(name)
    }

    fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = fs::File::options().append(true).create(true).open(self.path(name));
        file.unwrap().write_all(bytes.as_ref()).unwrap();
    }

    /// All that is read within so many `seconds`.
    fn read_for(&mut self, seconds: f64) -> String {
        let (end, mut text) = (self.timer.now() + Duration::from_secs_f64(seconds), Vec::new());
        while self.timer.now() < end {
            let mut feed = Feed::default();
            assert!(self.follower.fill(&mut feed, self.wait).unwrap());
            text.extend_from_slice(feed.text());
        }
        String::from_utf8(text).unwrap()
    }
}

fn lines(numbers: std::ops::Range<u32>) -> String {
    String::from_iter(numbers.map(|n| format!("{{\"n\":{n}}}\n")))
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_short_batch_waits_for_its_timeout_and_a_full_one_does_not() {
    let mut scene = Scene::new();
    scene.wait = BatchWait { records: 3, timeout: Duration::from_secs(5) };
    scene.append("a", lines(0..2));
    assert_eq!(scene.read_for(4.0), "");
    assert_eq!(scene.read_for(2.0), lines(0..2));
    scene.append("a", lines(2..5));
    assert_eq!(scene.read_for(0.1), lines(2..5));
}

#[test]
fn a_last_line_waits_for_its_newline_a_later_file_or_half_a_minute_after_its_file() {
    let mut scene = Scene::new();
    scene.append("a", "{}");
    assert_eq!(scene.read_for(100.0), "");
    scene.append("b", "{\"cut");
    assert_eq!(scene.read_for(1.0), "{}");
    scene.append("b", " off");
    assert_eq!(scene.read_for(1.0), "");
    fs::remove_file(scene.path("b")).unwrap();
    assert_eq!(scene.read_for(25.0), "");
    assert_eq!(scene.read_for(10.0), "{\"cut off");
}

#[test]
fn a_removed_file_is_read_until_it_has_been_still_for_a_minute() {
    let mut scene = Scene::new();
    let mut writer = fs::File::create(scene.path("a")).unwrap();
    writer.write_all(lines(0..1).as_bytes()).unwrap();
    assert_eq!(scene.read_for(1.0), lines(0..1));
    fs::remove_file(scene.path("a")).unwrap();
    assert_eq!(scene.read_for(50.0), "");
    writer.write_all(lines(1..2).as_bytes()).unwrap();
    assert_eq!(scene.read_for(70.0), lines(1..2));
    assert_eq!(scene.follower.logs.iter().count(), 0);
}

#[test]
fn a_compressed_file_is_read_as_it_is_written() {
    let (mut scene, text) = (Scene::new(), lines(0..50_000));
    let mut read = String::new();
    for piece in [gzip(&text), gzip("{}\n")].concat().chunks(7001) {
        scene.append("a.gz", piece);
        read += &scene.read_for(0.1);
    }
    assert!(read == text + "{}\n");
}

#[test]
fn a_log_that_is_compressed_slowly_is_not_read_again() {
    let (mut scene, text) = (Scene::new(), lines(0..50_000));
    scene.append("a", &text);
    assert!(scene.read_for(1.0) == text);
    let packed = gzip(&(text + "{}\n"));
    for piece in [&packed[..3], &packed[3..15], &packed[15..9000]] {
        scene.append("a.gz", piece);
        assert_eq!(scene.read_for(1.0), "");
    }
    fs::remove_file(scene.path("a")).unwrap();
    assert_eq!(scene.read_for(100.0), "");
    scene.append("a.gz", &packed[9000..]);
    assert_eq!(scene.read_for(1.0), "{}\n");
}

#[test]
fn a_copy_that_lacks_the_last_lines_before_a_truncation_is_not_new() {
    for len in [5, 500] {
        let mut scene = Scene::new();
        scene.append("a", lines(0..len));
        scene.read_for(1.0);
        scene.append("a.1", lines(0..len - 1));
        fs::write(scene.path("a"), lines(1000..1001)).unwrap();
        assert_eq!(scene.read_for(100.0), lines(1000..1001));
    }
}

#[test]
fn a_log_that_only_starts_as_another_does_is_read_whole() {
    let mut scene = Scene::new();
    scene.append("a", lines(0..3));
    scene.read_for(1.0);
    scene.append("b", lines(0..1));
    assert_eq!(scene.read_for(1.0), "");
    scene.append("b", lines(7..9));
    assert_eq!(scene.read_for(1.0), lines(0..1) + &lines(7..9));
}

#[test]
fn a_record_over_the_limit_does_not_hold_up_the_other_logs() {
    let mut scene = Scene::new();
    scene.append("a", vec![b'x'; sareplay_core::MAX_RECORD_LEN + 9]);
    scene.append("b", lines(0..1));
    assert_eq!(scene.read_for(1.0), lines(0..1));
    scene.append("a", "x\n{}\n");
    assert_eq!(scene.read_for(1.0), "{}\n");
}

#[test]
fn each_of_many_files_changes_a_few_bookmarks_and_causes_no_listing() {
    const FILES: u32 = 2000;
    let mut scene = Scene::new();
    (0..FILES).for_each(|n| scene.append(&format!("{n:04}"), lines(n..n + 1)));
    let (mut text, mut bookmarks) = (Vec::new(), 0);
    scene.timer.sleep(POLL);
    for _ in 0..FILES {
        let mut feed = Feed::default();
        scene.follower.fill(&mut feed, BatchWait::NONE).unwrap();
        text.extend_from_slice(feed.text());
        bookmarks += feed.bookmarks.len();
    }
    assert!(text == lines(0..FILES).as_bytes());
    assert!(bookmarks <= 3 * FILES as usize, "{bookmarks}");
    assert_eq!(scene.listings.load(Ordering::Relaxed), 2);
    assert!(scene.follower.logs.open.len() <= 32);
}
