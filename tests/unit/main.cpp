// Runs the unit tests. Each has a time limit and must leave no child process.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>

namespace {

std::string overdue_message;

void stop_overdue_test(int /*signal*/) {
  [[maybe_unused]] const ssize_t written =
      ::write(STDERR_FILENO, overdue_message.data(), overdue_message.size());
  ::_exit(1);
}

class Watchdog : public testing::EmptyTestEventListener {
  static std::string name_of(const testing::TestInfo& test) {
    return std::string(test.test_suite_name()) + "." + test.name();
  }

  void OnTestStart(const testing::TestInfo& test) override {
    overdue_message = name_of(test) + " passed its time limit\n";
    const char* seconds = std::getenv("KNINJA_UNIT_TIMEOUT");
    ::signal(SIGALRM, stop_overdue_test);
    ::alarm(seconds != nullptr ? std::stoul(seconds) : 60);
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    ::alarm(0);
    EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1) << "it left a child process";
    by_time_.emplace(test.result()->elapsed_time(), name_of(test));
    if (by_time_.size() > 3) by_time_.erase(std::prev(by_time_.end()));
  }

  void OnTestProgramEnd(const testing::UnitTest& /*tests*/) override {
    for (const auto& [time, name] : by_time_) std::cout << time << " ms " << name << "\n";
  }

  std::multimap<testing::TimeInMillis, std::string, std::greater<>> by_time_;  ///< The slowest.
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new Watchdog);
  return RUN_ALL_TESTS();
}
