// The tests that CMake has written down for CTest. Asking `ctest --show-only` would do harm: it
// replaces the LastTest.log of the ctest that is running, and it executes these files, with any
// discovery of tests in them, as the monitor's user.
#pragma once

#include <string>
#include <vector>

namespace waitgraph {

struct CTestTest {
  std::string name;
  std::vector<std::string> command;
};

// From the folder's CTestTestfile.cmake and the files that it leads to. Empty if there is none.
std::vector<CTestTest> ReadCTestFiles(const std::string& folder);

}  // namespace waitgraph
