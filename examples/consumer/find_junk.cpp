// Lists the junk in one executable, through the installed library.
#include <cstdio>

#include "report/listing.h"

int main(int argc, char** argv) {
  using namespace malrefine;
  if (argc != 2) {
    std::fputs("usage: find_junk FILE\n", stderr);
    return 2;
  }
  const auto analysis =
      read_file(argv[1]).and_then([](const Content& file) { return prove::analyse(file, {}); });
  if (!analysis) {
    std::fprintf(stderr, "%s: %s\n", argv[1], analysis.error().message().c_str());
    return 1;
  }
  const Document listing = report::scan_listing(argv[1], *analysis, {});
  for (std::size_t part = 0; part < listing.parts; ++part)
    std::fputs(listing.render(part).c_str(), stdout);
}
