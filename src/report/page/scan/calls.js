// The calls to imports that `scan --calls` adds, with the code around them before and after.

function calleeOf({ library, name, ordinal }) {
  return [library, name ?? (ordinal == null ? "unnamed" : `#${ordinal}`)].filter(Boolean).join("!");
}

const roleLooks = {
  junk: "td.removed",
  likely: "td.doubtful",
  connector: "td.other",
  padding: "td.other",
};

// The two sides are lined up at the call.
function callLines(call) {
  const placeIn = (side) => side.findIndex(({ address }) => address === call.address);
  const sides = [call.original, call.cleaned].map((side) => ({ side, at: placeIn(side) }));
  const first = -Math.max(...sides.map(({ at }) => at));
  const end = Math.max(...sides.map(({ side, at }) => side.length - at));
  const cells = (step) =>
    sides.map(({ side, at }) => {
      const { address, text, role } = side[at + step] ?? {};
      return [
        h("td.address", address),
        h(roleLooks[role] ?? "td", step === 0 ? h("b", text) : text),
      ];
    });
  const title = `${calleeOf(call)} at ${call.address}`;
  const heading = set(h("td", title, call.padded && ", padded"), { colSpan: 4 });
  return h(
    "tbody",
    h("tr.place", heading),
    range(first, end).map((step) => h("tr", cells(step))),
  );
}

function callParts({ calls }) {
  if (!calls) return null;
  const padded = calls.filter((call) => call.padded);
  const head = h(
    "thead",
    h(
      "tr",
      ["Address", "Before", "Address", "After"].map((t) => h("th", t)),
    ),
  );
  const shown = h("div");
  const show = (some) =>
    fill(
      shown,
      paged(some, 3, (page) => h("table.diff.even", head, page.map(callLines))),
    );
  const ranked = calls.toSorted((a, b) => b.junk - a.junk || b.padded - a.padded);
  show(ranked);
  const open = (call) => show([call]).scrollIntoView();
  return [
    prose(`${counted(calls.length, "call")} to imports, of which ${count(padded.length)} padded.`),
    table(
      "Calls to imports",
      "Click one to see the code around it.",
      ranked,
      [
        linkColumn("Import", calleeOf, open),
        column("Address", (call) => call.address),
        column("Through", (call) => call.via),
        column("Padded", (call) => (call.padded ? "yes" : "no")),
        column("Junk around it", (call) => call.junk, count),
      ],
      10,
    ),
    calls.length > 0 && card("The code around the calls", null, null, shown),
  ];
}
