#include "libwaitgraph/report/recipe_text.h"

#include <gmock/gmock.h>

#include "libwaitgraph/report/recipes.h"

namespace waitgraph::test {
namespace {

Recipe RecipeWithEverything() {
  const HoldPoint line{PointKind::kLock, 1, {{"my $file's.cc", 41}, {"main.cc", 7}}};
  const HoldPoint stripped{PointKind::kAllocate, 0, {{"libx.so.1", 0, Address{0x1a2b}, "ab12cd"}}};
  return {{{.at = stripped, .lineage = 77, .from = 3, .partners = 2, .limit_ms = 25},
           {.at = line, .repeats = true, .awaited = HoldPoint{PointKind::kExit}, .limit_ms = 400}},
          {.gtest = "A/B.C/0"},
          Tickers::kWorkers,
          9};
}

// Users keep these in their tests.
TEST(RecipeText, IsAsReleased) {
  constexpr std::string_view kText =
      "wg1,alloc@libx.so.1=0x1a2b.ab12cd+t25+n3+w2+m25,lock/1@my%20%24file%27s.cc=41@main.cc=7+x+"
      "pexit+m400,gtest=A%2FB.C%2F0,ticks=1,timeout=9,84d3";
  EXPECT_EQ(FormatRecipe(RecipeWithEverything()), kText);
  EXPECT_EQ(ParseRecipe(kText).value_or(Recipe()), RecipeWithEverything());
  EXPECT_TRUE(ParseRecipe(" " + std::string(kText) + "\r\n").ok());
}

TEST(RecipeText, IsRefusedWithAnyLetterLostOrChanged) {
  const std::string text = FormatRecipe(RecipeWithEverything());
  for (size_t i = 0; i < text.size(); ++i) {
    std::string changed = text;
    changed[i] ^= 1;
    EXPECT_FALSE(ParseRecipe(changed).ok()) << changed;
    EXPECT_FALSE(ParseRecipe(text.substr(0, i)).ok()) << i;
  }
  EXPECT_TRUE(absl::IsUnimplemented(ParseRecipe("wg2,0000").status()));
}

TEST(RecipeText, IsRefusedIfAHoldAwaitsItselfOrNone) {
  for (const uint32_t partners : {1U, 4U}) {
    Recipe recipe = RecipeWithEverything();
    recipe.holds[0].partners = partners;
    EXPECT_FALSE(ParseRecipe(FormatRecipe(recipe)).ok());
  }
}

TEST(RecipeText, ReadsAsAnExplanation) {
  const std::vector<HoldCast> cast{{"\"main\""}, {"\"uploader\"", "\"main\""}};
  EXPECT_THAT(ExplainRecipe(RecipeWithEverything(), cast),
              testing::ElementsAre(
                  "Hold \"main\" before it allocates at libx.so.1+0x1a2b, on pass 3, until "
                  "\"uploader\" has reached the inner lock at my $file's.cc:41 (from main.cc:7).",
                  "Hold \"uploader\" before it takes the inner lock at my $file's.cc:41 (from "
                  "main.cc:7), until \"main\" has reached its exit."));
}

}  // namespace
}  // namespace waitgraph::test
