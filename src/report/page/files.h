// The files that go into a page. Its scripts are joined in this order, and share one scope.
#pragma once

namespace malrefine::report::files {

inline constexpr unsigned char licences[] = {
#embed "licences.txt"
};

inline constexpr unsigned char style[] = {
#embed "style.css"
};

inline constexpr unsigned char common[] = {
#embed "vega/build/vega.min.js" suffix(, '\n', )
#embed "vega-lite/build/vega-lite.min.js" suffix(, '\n', )
#embed "dom.js" suffix(, '\n', )
#embed "layout.js" suffix(, '\n', )
#embed "table.js" suffix(, '\n', )
#embed "chart.js" suffix(, '\n', )
#embed "plots.js"
};

inline constexpr unsigned char scan[] = {
#embed "scan/file.js" suffix(, '\n', )
#embed "scan/map.js" suffix(, '\n', )
#embed "scan/findings.js" suffix(, '\n', )
#embed "scan/calls.js" suffix(, '\n', )
#embed "scan/page.js"
};

inline constexpr unsigned char evaluate[] = {
#embed "evaluate/figures.js" suffix(, '\n', )
#embed "evaluate/page.js"
};

inline constexpr unsigned char audit[] = {
#embed "audit/clean.js" suffix(, '\n', )
#embed "audit/probes.js" suffix(, '\n', )
#embed "audit/latent.js" suffix(, '\n', )
#embed "audit/diagnostics.js" suffix(, '\n', )
#embed "audit/training.js" suffix(, '\n', )
#embed "audit/page.js"
};

}  // namespace malrefine::report::files
