// The manual is true: its commands run, its reports are real, and it has every option.
#include <absl/strings/str_replace.h>

#include <filesystem>
#include <regex>

#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Words Pages() {
  Words pages{SOURCE_DIR "/README.md"};
  for (const auto& file : std::filesystem::directory_iterator(SOURCE_DIR "/docs")) {
    if (file.path().extension() == ".md") pages.push_back(file.path());
  }
  return pages;
}

// Pids and times differ from run to run.
std::string Timeless(std::string_view text) {
  static const std::regex kVarying(R"(\((pid )?\d+\)|\+[\d.]+ ms)");
  return std::regex_replace(std::string(text), kVarying, "*");
}

// A command for the build folder is run, and has findings unless it is of a fixed program or says
// otherwise. After "$ ", the lines below it must be in its output.
TEST(Manual, ItsCommandsRun) {
  Shell("ln -s '" BUILD_DIR "' build");
  size_t count = 0;
  for (const std::string& page : Pages()) {
    const std::string text = Contents(page);
    std::optional<std::string> output;
    for (const std::string_view line : Lines(text)) {
      if (line.starts_with("```")) output.reset();
      const std::string_view command = line.substr(line.starts_with("$ ") ? 2 : 0);
      if (command.starts_with("build/bin/waitgraph ") || command.starts_with("echo ")) {
        const Result result = Shell(std::string(command));
        const bool passes = command.starts_with("echo ") || Contains(command, " fixed") ||
                            Contains(command, "# Passes");
        EXPECT_EQ(result.status, passes ? 0 : 66) << page << ": " << command << "\n" << result.err;
        if (line.starts_with("$ ")) output = Timeless(result.out + result.err);
        ++count;
      } else if (output && Trimmed(line) != "..." && !Trimmed(line).starts_with("Hold ")) {
        // Several recipes bring a hang about, and a busy machine may come to another first.
        EXPECT_THAT(*output, HasSubstr(Timeless(line))) << page;
      }
    }
  }
  EXPECT_GE(count, 12U);
}

TEST(Manual, ItsLinksLeadSomewhere) {
  const std::regex link(R"(\]\(([^)#]+)[)#])");
  for (const std::string& page : Pages()) {
    const std::string text = Contents(page);
    for (std::sregex_iterator match(text.begin(), text.end(), link);
         match != std::sregex_iterator(); ++match) {
      EXPECT_TRUE(exists(std::filesystem::path(page).replace_filename(match->str(1))))
          << page << ": " << match->str(1);
    }
  }
}

TEST(Manual, HasEveryOptionAndFinding) {
  const std::string commands = Contents(SOURCE_DIR "/docs/commands.md");
  const std::string man_page =
      absl::StrReplaceAll(Contents(SOURCE_DIR "/docs/waitgraph.1"), {{"\\-", "-"}});
  for (const char* command : {"run", "provoke", "attach", "show", "cluster"}) {
    const std::string help = Execute({kCli, command, "--help"}).out;
    for (const std::string_view word : Split(help, " ,\n")) {
      if (!word.starts_with("--") || word == "--help") continue;
      EXPECT_THAT(commands, HasSubstr(std::string(word)));
      EXPECT_THAT(man_page, HasSubstr(std::string(word)));
    }
  }
  for (const auto& kind : NamesOf(FindingKind())) {
    EXPECT_THAT(Contents(SOURCE_DIR "/docs/findings.md"),
                HasSubstr("| `" + std::string(kind.name) + "` |"));
  }
}

}  // namespace
}  // namespace waitgraph::test
