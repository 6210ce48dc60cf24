// The guard in the match lives until the match ends, so the arm waits for its own thread.
use std::sync::Mutex;

static JOBS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn main() {
    match JOBS.lock().unwrap().pop() {
        Some(_) => {}
        None => JOBS.lock().unwrap().push(1), // @rust_relock
    };
}
