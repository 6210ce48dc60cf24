// Two threads take two locks in opposite orders.
#include <pthread.h>

#include <latch>
#include <mutex>
#include <thread>

std::mutex ledger_mu;
std::mutex audit_mu;
std::latch both_started(2);

std::unique_lock<std::mutex> OpenLedger() { return std::unique_lock(ledger_mu); }
std::unique_lock<std::mutex> OpenAudit() { return std::unique_lock(audit_mu); }

void Deposit() {
  pthread_setname_np(pthread_self(), "teller");
  const auto ledger = OpenLedger();
  both_started.arrive_and_wait();
  const std::lock_guard audit(audit_mu);
}

void Reconcile() {
  pthread_setname_np(pthread_self(), "auditor");
  const auto audit = OpenAudit();
  both_started.arrive_and_wait();
  const std::lock_guard ledger(ledger_mu);
}

int main() {
  std::thread teller(Deposit);
  std::thread auditor(Reconcile);
  teller.join();
  auditor.join();
}
