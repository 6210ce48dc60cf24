// With an argument, the first guard has been dropped, and another thread holds its lock.
use std::sync::{Barrier, Mutex, RwLock};
use std::thread;
use std::time::Duration;

struct Shop {
    orders: Mutex<u32>,
    stock: RwLock<u32>,
    both: Barrier,
}

#[inline(never)]
fn settle(shop: &Shop) {
    let orders = shop.orders.lock().unwrap(); // @rust_takes
    shop.both.wait();
    *shop.stock.write().unwrap() += *orders;
}

#[inline(never)]
fn settle_after_drop(shop: &Shop) {
    let orders = shop.orders.lock().unwrap();
    drop(orders);
    shop.both.wait();
    shop.both.wait();
    *shop.stock.write().unwrap() += 1;
}

#[inline(never)]
fn refund(shop: &Shop, meetings: usize) {
    let stock = shop.stock.read().unwrap(); // @rust_reads
    for _ in 0..meetings {
        shop.both.wait();
    }
    *shop.orders.lock().unwrap() += *stock;
}

fn keep(shop: &Shop) {
    shop.both.wait();
    let _orders = shop.orders.lock().unwrap();
    shop.both.wait();
    loop {
        thread::sleep(Duration::from_millis(100));
    }
}

fn main() {
    let is_dropped = std::env::args().len() > 1;
    let both = Barrier::new(if is_dropped { 3 } else { 2 });
    let shop = Shop { orders: Mutex::new(0), stock: RwLock::new(0), both };
    thread::scope(|scope| {
        if is_dropped {
            scope.spawn(|| keep(&shop));
            scope.spawn(|| settle_after_drop(&shop));
        } else {
            scope.spawn(|| settle(&shop));
        }
        refund(&shop, if is_dropped { 2 } else { 1 });
    });
}
