// What the page needs to know about one scanned file. Older results lack its size, sections,
// functions and listing.

const kindColours = {
  identity: colours.blue,
  cancelling: colours.orange,
  dead: colours.red,
  detour: colours.purple,
  learned: colours.yellow,
  padding: colours.grey,
};

const hex = (number) => `0x${number.toString(16)}`;
const sizeOf = (instruction) => instruction.bytes.length / 2;
const endOf = (instruction) => instruction.offset + sizeOf(instruction);
const instructionsIn = (findings) => sum(findings, (finding) => finding.instructions.length);
const isJunk = (finding) => finding.kind !== "padding";
const isPatched = (finding) => isJunk(finding) && finding.certainty === "proved";

function tally(file) {
  const junk = (file.findings ?? []).filter(isJunk);
  const proved = junk.filter(isPatched);
  const [all, certain] = [instructionsIn(junk), instructionsIn(proved)];
  return {
    file,
    places: proved.length,
    proved: certain,
    likely: all - certain,
    share: file.instructions > 0 ? certain / file.instructions : null,
  };
}

// Gives each finding its `number` and its `owner`, and returns the owners, most junk first.
function rankFunctions(file) {
  // Junk is numbered as in the terminal, and padding after it.
  const ordered = [...file.findings.filter(isJunk), ...file.findings.filter((one) => !isJunk(one))];
  for (const [i, finding] of ordered.entries()) finding.number = i + 1;
  const owners = (file.functions ?? []).map((one) => {
    const findings = file.findings.slice(one.first_finding, one.first_finding + one.findings);
    const owner = {
      ...one,
      label: one.name ?? `function at ${one.address}`,
      proved: instructionsIn(findings.filter(isPatched)),
      junk: instructionsIn(findings.filter(isJunk)),
    };
    for (const finding of findings) finding.owner = owner;
    return owner;
  });
  return owners.sort((a, b) => b.junk - a.junk);
}

// Runs of the listing's rows that are short enough to read, each with the findings in it. A finding
// that the listing lacks makes a run by itself.
function passagesOf(file) {
  const longest = 40;
  const passages = [];
  const isListed = new Uint8Array(file.findings.length);
  let current = null;
  for (const row of file.listing ?? []) {
    const isFinding = typeof row?.[0] === "number";
    if (row === null || (isFinding && current?.rows.length >= longest)) current = null;
    if (row === null) continue;
    if (current === null) passages.push((current = { rows: [], findings: [] }));
    current.rows.push(row);
    if (!isFinding) continue;
    current.findings.push(file.findings[row[0]]);
    isListed[row[0]] = 1;
  }
  for (const [i, finding] of file.findings.entries()) {
    if (isListed[i]) continue;
    const rows = finding.instructions.map((_, place) => [i, place]);
    passages.push({ rows, findings: [finding] });
  }
  const placeOf = ({ rows }) => rows.find((row) => typeof row[0] === "number")[0];
  return passages
    .filter(({ findings }) => findings.length > 0)
    .sort((a, b) => placeOf(a) - placeOf(b));
}
