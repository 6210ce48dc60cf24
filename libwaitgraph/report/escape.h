// Users' text stays text: names may hold quotes, newlines, escape codes or invalid UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace waitgraph {

// Writes each byte that is not valid UTF-8 as \xNN.
std::string ToValidUtf8(std::string_view text);

// The same, and also control characters and the marks that reverse the direction of text.
std::string ToPrintable(std::string_view text);

// Writes each byte as %XX, but for letters, digits and those in `plain`.
std::string PercentEncoded(std::string_view text, std::string_view plain);

}  // namespace waitgraph
