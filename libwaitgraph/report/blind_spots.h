// What could not be seen, in words.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

std::string DescribeBlindSpot(const BlindSpot& spot);

// Each sentence once, since a saved one may repeat one that is new.
std::vector<std::string> DescribeBlindSpots(std::span<const BlindSpot> spots);

inline std::vector<std::string> DescribeBlindSpots(const Snapshot& snapshot) {
  return DescribeBlindSpots(snapshot.blind_spots);
}

}  // namespace waitgraph
