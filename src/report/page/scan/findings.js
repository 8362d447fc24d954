// The findings of a file, before and after cleaning, and the filters that narrow them.

const findingColumns = [
  column("number", (finding) => finding.number),
  column("function", (finding) => finding.owner?.label),
  column("address", (finding) => finding.instructions[0].address),
  column("offset", (finding) => finding.instructions[0].offset),
  ...["kind", "certainty", "probability", "why"].map((key) =>
    column(key, (finding) => finding[key]),
  ),
  column("instructions", (finding) => finding.instructions.map(({ text }) => text).join("; ")),
];

// A passage gives each reason once.
function reasonOf(finding, explained) {
  const label = `#${finding.number}`;
  if (explained.has(finding)) return label;
  explained.add(finding);
  const doubt = finding.certainty === "proved" ? "" : "likely ";
  return [h("b", `${label} ${doubt}${finding.kind}`), ` ${finding.why}`];
}

function diffLine(address, before, after, reason) {
  return h("tr", h("td.address", address), before, after, h("td.reason", reason));
}

// `chosen` tells which findings pass the filters. The others are only context.
function passageLines(file, { rows, findings: [first] }, chosen) {
  const title = first.owner?.label ?? `at offset ${hex(first.instructions[0].offset)}`;
  const explained = new Set();
  const lines = rows.map(([head, tail]) => {
    if (typeof head !== "number") return diffLine(head, h("td", tail), h("td", tail));
    const finding = file.findings[head];
    const instruction = finding.instructions[tail];
    const mark = (name) => (chosen.has(finding) ? `td.${name}` : "td.other");
    const size = sizeOf(instruction);
    const [before, after] = isPatched(finding)
      ? [h(mark("removed"), instruction.text), h(mark("added"), size > 1 ? `nop × ${size}` : "nop")]
      : [h(mark("doubtful"), instruction.text), h("td", instruction.text)];
    before.title = plain(instruction.bytes);
    return diffLine(instruction.address, before, after, reasonOf(finding, explained));
  });
  return h("tbody", h("tr.place", set(h("td", title), { colSpan: 4 })), lines);
}

function mentions(finding, words) {
  const has = (text) => text?.toLowerCase().includes(words);
  const isIn = ({ address, text }) => has(text) || has(address);
  return has(finding.why) || has(finding.owner?.label) || finding.instructions.some(isIn);
}

// Gives the card, and `narrow(label, test)`, which limits it to one place in the file.
function findingsView(file) {
  const passages = passagesOf(file);
  const byKind = Map.groupBy(file.findings, (finding) => finding.kind);
  const filter = { kinds: new Set(byKind.keys()), certainty: "any", words: "", isHere: null };
  filter.kinds.delete("padding");
  const [list, status, place] = [h("div"), h("span.status"), h("span")];

  const passes = (finding) =>
    filter.kinds.has(finding.kind) &&
    (filter.certainty === "any" || finding.certainty === filter.certainty) &&
    (filter.isHere?.(finding) ?? true) &&
    (filter.words === "" || mentions(finding, filter.words));

  function update(change) {
    set(filter, change);
    const chosen = new Set(file.findings.filter(passes));
    const shown = passages.filter(({ findings }) => findings.some((one) => chosen.has(one)));
    const head = h(
      "thead",
      h(
        "tr",
        ["Address", "Before", "After", "Why"].map((t) => h("th", t)),
      ),
    );
    const draw = (page) =>
      h(
        "table.diff",
        head,
        page.map((one) => passageLines(file, one, chosen)),
      );
    fill(status, `${count(chosen.size)} of ${counted(file.findings.length, "finding")}`);
    fill(list, shown.length > 0 ? paged(shown, 12, draw) : prose("No finding passes the filters."));
  }

  function kindChip([kind, findings]) {
    const box = set(h("input"), { type: "checkbox", checked: filter.kinds.has(kind) });
    box.style.accentColor = kindColours[kind];
    box.onchange = () => {
      filter.kinds[box.checked ? "add" : "delete"](kind);
      update();
    };
    return h("label.chip", box, `${kind} ${count(findings.length)}`);
  }

  const order = Object.keys(kindColours);
  const chips = [...byKind].sort(([a], [b]) => order.indexOf(a) - order.indexOf(b)).map(kindChip);
  const search = set(h("input"), {
    type: "search",
    placeholder: "Instruction, address, function or reason",
    oninput: () => update({ words: search.value.trim().toLowerCase() }),
  });
  const certainty = select("Certainty", ["any", "proved", "likely"], (option) =>
    update({ certainty: option }),
  );
  const element = card(
    status,
    "Cleaning overwrites proved junk with NOPs. It leaves likely junk and padding alone.",
    csvButton("findings", findingColumns, () => file.findings.filter(passes)),
    h("div.controls", chips, certainty, search, place),
    list,
  );

  function narrow(label, isHere) {
    fill(place, isHere && button("button", `${label} ✕`, () => narrow(null, null)));
    update({ isHere });
    element.scrollIntoView();
  }

  update();
  return { element, narrow };
}
