// Names from made-up types, memory and source text.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libwaitgraph/capture/names/object_search.h"
#include "libwaitgraph/capture/names/site_names.h"

namespace waitgraph::test {
namespace {

class MadeUpType final : public Type {
 public:
  MadeUpType(std::string name, uint64_t size, std::vector<Member> members = {},
             Kind kind = Kind::kRecord)
      : kind_(kind), name_(std::move(name)), size_(size), members_(std::move(members)) {}
  MadeUpType(Kind kind, uint64_t size, const Type& target)
      : kind_(kind), size_(size), target_(&target) {}

  Kind kind() const override { return kind_; }
  const std::string& name() const override { return name_; }
  std::string_view alias() const override { return ""; }
  uint64_t size() const override { return size_; }
  const Type* target() const override { return target_; }
  const std::vector<Member>& members() const override { return members_; }

 private:
  Kind kind_;
  std::string name_;
  uint64_t size_;
  const Type* target_ = nullptr;
  std::vector<Member> members_;
};

class MadeUpProgram : public testing::Test {
 protected:
  static constexpr Address kStart{0x1000};

  // Of the mutex `offset` bytes into what a local variable points to.
  std::string NameBehindPointer(const Type& pointee, uint64_t offset, int32_t declared_on = 1) {
    const MadeUpType pointer(Type::Kind::kPointer, 8, pointee);
    const auto read = [&] { return Value(pointer, memory_, {{.size = 8, .bits = Raw(kStart)}}); };
    const Frame frame{.line = 5};
    ObjectSearch search(memory_);
    search.Want(kStart + offset, ResourceKind::kMutex);
    search.AddFrame({.frame = &frame, .variables = {{"it", &pointer, false, declared_on, read}}});
    search.Run();
    const MemberPath* path = search.PathTo(kStart + offset, ResourceKind::kMutex);
    return path != nullptr ? path->NameOf(kStart + offset).member : "";
  }

  // In a method of Bank, on the second line of `source`.
  std::string NameOnLine(const std::string& source, const std::string& callee = "",
                         Primitive wanted = Primitive::kLock) {
    const Frame frame{.file = "bank.cc", .line = 2};
    const Frame called{.function = callee};
    const LiveFrame scope{.frame = &frame,
                          .variables = {{"this", &to_bank_, true},
                                        {"other", &to_bank_, true},
                                        {"given", &to_mutex_, true},
                                        {"held", &guard_, false, 2}}};
    const std::string text = source.find('\n') == std::string::npos ? "\n" + source : source;
    const auto name = NameAtSite({scope, {}, text, callee.empty() ? nullptr : &called}, wanted);
    return name ? name->path.NameOf({}).member : "";
  }

  const CopiedMemory memory_{kStart, {}};
  const MadeUpType number_{"long", 8, {}, Type::Kind::kNumber};
  const MadeUpType mutex_{"pthread_mutex_t", 40};
  const MadeUpType condition_{"std::condition_variable", 48};
  const MadeUpType tills_{Type::Kind::kArray, 120, mutex_};
  const MadeUpType bank_{"Bank<int>",
                         256,
                         {{"total", 0, &number_},
                          {"mu", 8, &mutex_},
                          {"audit_mu", 48, &mutex_},
                          {"tills", 88, &tills_},
                          {"opened", 208, &condition_}}};
  const MadeUpType to_bank_{Type::Kind::kPointer, 8, bank_};
  const MadeUpType to_mutex_{Type::Kind::kPointer, 8, mutex_};
  const MadeUpType guard_{"std::unique_lock<std::mutex>", 16, {{"_M_device", 0, &to_mutex_}}};
};

TEST_F(MadeUpProgram, APointerNamesOnlyWhatStartsThereAndIsOfTheRightType) {
  EXPECT_EQ(NameBehindPointer(bank_, 8), "Bank::mu");
  EXPECT_EQ(NameBehindPointer(bank_, 168), "Bank::tills[2]");
  for (const uint64_t offset : {0U, 16U, 208U, 256U})
    EXPECT_EQ(NameBehindPointer(bank_, offset), "") << offset;
}

TEST_F(MadeUpProgram, APointerThatIsNotSetYetNamesNothing) {
  EXPECT_EQ(NameBehindPointer(bank_, 8, 5), "");
  EXPECT_EQ(NameBehindPointer(bank_, 8, 6), "");
}

TEST_F(MadeUpProgram, AUnionNamesNothingIfTwoMembersFit) {
  const MadeUpType either("Either", 40, {{"a", 0, &mutex_}, {"b", 0, &mutex_}}, Type::Kind::kUnion);
  const MadeUpType one("One", 40, {{"a", 0, &number_}, {"b", 0, &mutex_}}, Type::Kind::kUnion);
  EXPECT_EQ(NameBehindPointer(either, 0), "");
  EXPECT_EQ(NameBehindPointer(one, 0), "One::b");
}

TEST_F(MadeUpProgram, ALineNamesWhatItLocks) {
  for (const char* line :
       {"std::lock_guard<std::mutex> held(mu);", "Held held{this->mu}; // audit_mu.lock()",
        "if (total < 3) other->mu.lock();", "pthread_mutex_lock(&(*other).mu);",
        "std::scoped_lock held(mu,\n  other->mu);",
        "audit_mu.lock();\nmu.lock();\naudit_mu.lock();",
        "void Lock(Bank& other) { LOCK(mu); puts(\"audit_mu.lock()\"); }"}) {
    EXPECT_EQ(NameOnLine(line), "Bank::mu") << line;
  }
  EXPECT_EQ(NameOnLine("auto it = std::unique_lock<std::mutex>(other.mu, std::adopt_lock);",
                       "std::unique_lock<std::mutex>::unique_lock(std::mutex&)"),
            "Bank::mu");
  EXPECT_EQ(NameOnLine("tills[Hash(a, b) % 3].lock();"), "Bank::tills[]");
  EXPECT_EQ(NameOnLine("pthread_cond_wait(&opened, &mu);"), "Bank::mu");
  EXPECT_EQ(NameOnLine("opened.wait(held, [&] { return total; });", "", Primitive::kCondition),
            "Bank::opened");
}

TEST_F(MadeUpProgram, ALineNamesNothingIfItCouldMeanAnotherLock) {
  for (const char* line : {"mu.lock(); audit_mu.lock();", "std::scoped_lock held(mu, Find(key));",
                           "std::scoped_lock held(mu, *given);", "mu.lock(); held.lock();",
                           "Find(key)->mu.lock();", "lock_with_peer(&mu);", "unknown.mu.lock();",
                           "mu.unlock();", "other->Lock();", "lock(", ").lock(", "/*"}) {
    EXPECT_EQ(NameOnLine(line), "") << line;
  }
  EXPECT_EQ(NameOnLine("mu.lock(); log.info();", "spdlog::logger::info()"), "");
  EXPECT_EQ(NameOnLine("mu.lock(); opened.wait(held);", "std::condition_variable_any::wait()"), "");
}

}  // namespace
}  // namespace waitgraph::test
