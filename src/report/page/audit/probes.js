// How the detectors of an audit respond to probes and to real junk, and which samples are fragile.

const probeOrder = ["gaussian", "dropout", "injection", "centroid", "histogram"];

function probeColours(names) {
  const colourOf = (name) => Object.values(colours).at(probeOrder.indexOf(name));
  return colourBy("series", names, names.map(colourOf), names.length > 4 ? 3 : 4);
}

// `valueOf` gives a figure of the record at one intensity.
function intensityChart(title, note, probes, y, valueOf) {
  const rows = entries(probes).flatMap(([series, { intensities }]) =>
    intensities.map((record) => ({ series, t: record.t, ...valueOf(record) })),
  );
  const x = quantity("t", "Intensity", {
    axis: { values: [0, 0.25, 0.5, 0.75, 1], format: ".2~f" },
    scale: { nice: false, padding: 10 },
  });
  const line = lines(x, y, probeColours(Object.keys(probes)), { point: true });
  const band = {
    mark: { type: "area", opacity: 0.14, tooltip: false },
    encoding: { ...line.encoding, y: { ...y, field: "low" }, y2: { field: "high" } },
  };
  const hasRanges = rows.some(({ low }) => low != null);
  const known = rows.filter(({ value }) => value != null);
  return chart(title, note, known, hasRanges ? { layer: [band, line] } : line);
}

const estimateOf = (key) => (record) => {
  const [low, high] = record[`${key}_interval`] ?? [];
  return { value: record[key], low, high };
};

function responseCharts(name, { probes }) {
  const draw = (title, note, key, y) =>
    intensityChart(`${title}: ${name}`, note, probes, y, estimateOf(key));
  const free = quantity("value", null, unanchored);
  return [
    halves(
      draw(
        "Verdicts that flip",
        "Of the samples that the probe acts on, with 95% intervals.",
        "flip_rate",
        share("value", null),
      ),
      draw("F1 under the probes", "On the held-out samples, with 95% intervals.", "f1", free),
    ),
    thirds(
      draw("Displacement", "In radii of the data.", "relative_displacement", free),
      draw("Cosine", "Between the points before and after.", "cosine", free),
      draw("Neighbours kept", "Of the nearest training samples.", "neighbour_overlap", free),
    ),
  ];
}

function f1Heatmap(detectors) {
  const rows = detectors.flatMap(([row, { holdout, probes }]) =>
    entries({ none: holdout, ...probes }).map(([column, record]) => ({
      row,
      column,
      value: record?.f1,
    })),
  );
  const spec = heatmap(rows, ".3f", { zero: false, range: [colours.red, colours.green] });
  return chart(
    "F1 under each probe",
    "At full intensity.",
    rows.filter(({ value }) => value != null),
    spec,
  );
}

function probeTable(detectors) {
  const rows = detectors.flatMap(([name, { probes }]) =>
    entries(probes).map(([probe, record]) => [name, probe, record]),
  );
  const recordOf = ([, , record]) => record;
  const figure = (label, key, format) => column(label, (row) => recordOf(row)[key], format);
  const note = "F1 unseen is that of a PINNFlow which was trained without the probe.";
  return table(
    "All probes at full intensity",
    note,
    rows,
    [
      nameColumn("Detector"),
      column("Probe", ([, probe]) => probe),
      estimateColumn("Flips", recordOf, "flip_rate", percent),
      figure("Evading", "evasion_rate", percent),
      figure("AUC", "auc", fixed(4)),
      figure("F1", "f1", fixed(4)),
      column("F1 unseen", (row) => recordOf(row).left_out?.f1, fixed(4)),
      figure("Displacement", "displacement", precise),
      figure("Cosine", "cosine", fixed(3)),
      figure("Neighbours kept", "neighbour_overlap", percent),
    ],
    Math.max(1, rows.length / detectors.length) * 2,
  );
}

function fragilityParts({ blocks, most_fragile: samples }) {
  const leads = entries(blocks)
    .map(([name, value]) => ({ name, value }))
    .sort((a, b) => b.value - a.value);
  const spec = bars(leads, quantity("value", "Samples", { axis: { tickMinStep: 1 } }));
  return [
    table(
      "The most fragile samples",
      "Of those held out; samples.csv has all.",
      samples,
      [
        column("Sample", (sample) => sample.path),
        column("Label", (sample) => sample.label),
        column("Score", (sample) => sample.score, fixed(3)),
        column("Flips at intensity", (sample) => sample.least_intensity, fixed(3)),
        column("Probe", (sample) => sample.probe),
        column("Driven by", (sample) => sample.blocks.join("; ")),
      ],
      10,
    ),
    chart("What drives the flips", "The feature block that counts most in each flip.", leads, spec),
  ];
}

function pairParts(record, what) {
  if (!record) return null;
  const stages = entries({ "with junk": record.perturbed, refined: record.refined }).filter(
    ([, one]) => one,
  );
  const rows = stages.flatMap(([series, stage]) =>
    detectorsIn(stage).map(([name, { flip_rate: value }]) => ({ name, series, value })),
  );
  const color = colourBy(
    "series",
    stages.map(([name]) => name),
    [colours.red, colours.green],
  );
  const within =
    (stage) =>
    ([name]) =>
      new Map(detectorsIn(stage)).get(name);
  const { perturbed, refined, undone } = record;
  return [
    prose(
      `${counted(record.matched, "pair")} ${what}; ${count(record.unmatched.length)} unmatched.`,
    ),
    chart(
      "Verdicts that differ from the clean sample's",
      null,
      rows,
      bars(rows, share("value", null), color),
    ),
    table(
      "Movement of the pairs",
      "Displacement is in radii of the data.",
      detectorsIn(perturbed),
      [
        nameColumn("Detector"),
        column("Flips", ([, one]) => one.flips, count),
        column("F1", ([, one]) => one.f1, fixed(4)),
        column("Displacement", ([, one]) => one.relative_displacement, precise),
        refined && [
          column("Flips once refined", (row) => within(refined)(row).flips, count),
          estimateColumn("Displacement undone", within(undone), "displacement", percent),
          estimateColumn("Score shift undone", within(undone), "log_odds_shift", percent),
        ],
      ],
    ),
    table(
      "Unmatched samples",
      null,
      record.unmatched,
      [column("Name", (one) => one.name), column("Why", (one) => one.why)],
      5,
    ),
  ];
}
