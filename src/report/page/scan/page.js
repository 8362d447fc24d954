// The page of a scan: all files if there are several, and then one of them in full.

function fileAnswer({ file, places, proved, likely, share }) {
  const { executable, reached } = file.coverage;
  const headline =
    proved > 0
      ? `${file.path} holds ${counted(proved, "instruction")} of proved junk: ${percent(share)} of its code`
      : `No junk was proved in ${file.path}`;
  const details = [
    proved > 0 && "The program does the same without them, and cleaning overwrites them. ",
    proved > 0 &&
      share < 0.005 &&
      "Compilers leave a little junk too, so this alone shows no tampering. ",
    likely > 0 &&
      `It also holds ${counted(likely, "instruction")} of likely junk, which is never patched. `,
    `The analysis reached ${percent(executable > 0 ? reached / executable : 0)} of the executable bytes.`,
  ];
  return answer(
    headline,
    prose(details),
    file.warnings.map((warning) => h("p.warning", warning)),
    tiles(
      [count(file.instructions), `instructions, ${file.format} ${file.arch}`],
      [count(proved), `proved junk, in ${counted(places, "place")}`],
      [count(likely), "likely junk"],
      file.functions && [count(file.functions.length), "functions with junk"],
      [count(file.displaced.length), "pieces moved out of line"],
    ),
  );
}

function functionTable(owners, narrow) {
  const show = (owner) => narrow(owner.label, (finding) => finding.owner === owner);
  const columns = [
    linkColumn("Function", (owner) => owner.label, show),
    column("Address", (owner) => owner.address),
    column("Instructions", (owner) => owner.instructions, count),
    column("Proved junk", (owner) => owner.proved, count),
    column("Likely junk", (owner) => owner.junk - owner.proved, count),
    column("Share", (owner) => owner.junk / owner.instructions, percent),
  ];
  return table("Functions ranked by junk", "Click one to see its findings.", owners, columns, 10);
}

function displacedTable(file) {
  return table(
    "Real code that was moved out of line",
    "Its jumps cannot be patched away.",
    file.displaced,
    [
      column("Jump at", (piece) => piece.from),
      column("Moved to", (piece) => piece.instructions[0]?.address),
      column("Instructions", (piece) => piece.instructions.map(({ text }) => text).join("; ")),
    ],
    10,
  );
}

function fileParts(summary) {
  const { file } = summary;
  if (file.error) return answer(`${file.path} could not be scanned`, prose(file.error));
  const owners = rankFunctions(file);
  const junk = file.findings.filter(isJunk);
  const { element, narrow } = findingsView(file);
  const showRange = ({ begin, end }) =>
    narrow(`${hex(begin)} to ${hex(end)}`, (finding) =>
      finding.instructions.some((one) => one.offset < end && endOf(one) > begin),
    );
  return [
    fileAnswer(summary),
    section("Map", () => [fileStrip(file, junk), junk.length > 0 && junkMap(junk, showRange)]),
    section("Functions", () => functionTable(owners, narrow)),
    section("Before and after", () => file.findings.length > 0 && element),
    section("Calls", () => callParts(file)),
    section("Displaced code", () => displacedTable(file)),
    section("File", () =>
      factTable("File", [
        ["path", file.path],
        ["SHA-256", file.sha256],
        ["bytes", file.size],
        ...entries(file.coverage).map(([name, bytes]) => [`${name} bytes`, bytes]),
      ]),
    ),
  ];
}

function overview(summaries, open) {
  const withJunk = summaries.filter(({ proved }) => proved > 0).length;
  const failed = summaries.filter(({ file }) => file.error).length;
  const [worst] = summaries;
  const remark = ({ file }) => file.error ?? file.warnings.join("; ");
  return [
    answer(
      `Junk was proved in ${count(withJunk)} of ${counted(summaries.length, "file")}`,
      prose(
        withJunk > 0 &&
          `${worst.file.path} has the largest share: ${percent(worst.share)} of its code. `,
        failed > 0 && `${counted(failed, "file")} could not be scanned.`,
      ),
    ),
    table(
      "Files ranked by junk",
      "Click one to see it below.",
      summaries,
      [
        linkColumn("File", ({ file }) => file.path, open),
        { ...column("SHA-256", ({ file }) => file.sha256), isHidden: true },
        column("Instructions", ({ file }) => file.instructions, count),
        column("Proved junk", (summary) => (summary.file.error ? null : summary.proved), count),
        column("Share", (summary) => summary.share, percent),
        column("Remarks", remark),
      ],
      10,
    ),
  ];
}

function drawPage(files) {
  const summaries = files.map(tally).sort((a, b) => (b.share ?? -1) - (a.share ?? -1));
  const head = files.length > 1 && overview(summaries, (summary) => show(summary).scrollIntoView());
  function show(summary) {
    const detail = h(
      "article",
      guarded(() => fileParts(summary)),
    );
    showPage(head, detail);
    return detail;
  }
  show(summaries[0]);
}
