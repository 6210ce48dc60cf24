// Takes a saved report or a pid.
#include <waitgraph/waitgraph.h>

#include <cstdlib>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  try {
    const int pid = std::atoi(argv[1]);
    const auto diagnosis =
        pid > 0 ? waitgraph::Diagnosis::Attach({pid}) : waitgraph::Diagnosis::Open({argv[1]});
    for (const auto& finding : diagnosis.findings()) std::cout << "found " << finding.kind << "\n";
    for (const std::string& note : diagnosis.blind_spots()) std::cout << "missed " << note << "\n";
    std::cout << diagnosis.Render("text");
  } catch (const waitgraph::Error& error) {
    std::cout << "error: " << error.what() << "\n";
  }
}
