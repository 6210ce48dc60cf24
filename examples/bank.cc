// Two threads take two locks in opposite orders.
#include <latch>
#include <mutex>
#include <thread>

class Bank {
 public:
  void Deposit() {
    const auto ledger = OpenLedger();
    both_started_.arrive_and_wait();
    const std::lock_guard audit(audit_mu_);
  }

  void Reconcile() {
    const auto audit = OpenAudit();
    both_started_.arrive_and_wait();
    const std::lock_guard ledger(ledger_mu_);
  }

 private:
  std::unique_lock<std::mutex> OpenLedger() { return std::unique_lock(ledger_mu_); }
  std::unique_lock<std::mutex> OpenAudit() { return std::unique_lock(audit_mu_); }

  std::mutex ledger_mu_;
  std::mutex audit_mu_;
  std::latch both_started_{2};
};

void Teller(Bank& bank) { bank.Deposit(); }
void Auditor(Bank& bank) { bank.Reconcile(); }

int main() {
  Bank bank;
  std::thread teller(Teller, std::ref(bank));
  std::thread auditor(Auditor, std::ref(bank));
  teller.join();
  auditor.join();
}
