// The charts of an evaluation. `detectors` is a list of names and records.

const scoreNames = { accuracy: "Accuracy", precision: "Precision", recall: "Recall", f1: "F1" };

const stagesOf = (detector) => [
  ["clean", detector.clean],
  ["with junk", detector.perturbed],
  ["refined", detector.defences.default],
];

function recoveryChart([name, detector]) {
  const rows = stagesOf(detector).flatMap(([stage, record]) =>
    entries(scoreNames).map(([key, score]) => ({ score, stage, value: record[key] })),
  );
  const stages = distinct(rows.map(({ stage }) => stage));
  return chart(`Clean against recovered: ${name}`, "Means over the splits.", rows, {
    height: 190,
    mark: { type: "bar", cornerRadiusEnd: 2 },
    encoding: {
      x: category("score"),
      xOffset: { field: "stage", sort: null },
      y: share("value", null, { scale: { domain: [0, 1] } }),
      color: colourBy("stage", stages, [colours.blue, colours.red, colours.green]),
      tooltip: [{ field: "score" }, { field: "stage" }, { field: "value", format: ".2%" }],
    },
  });
}

function boxChart([name, detector]) {
  const { splits } = detector.defences.default;
  const rows = entries({ ...scoreNames, rr: "Recovered" }).flatMap(([key, score]) =>
    splits[key].map((value, i) => ({ score, split: i + 1, value })),
  );
  const least = Math.min(0.95, ...rows.map(({ value }) => value ?? 1));
  const y = share("value", null, { scale: { domain: [least, 1], nice: true } });
  const encoding = { x: category("score"), y };
  const box = { type: "boxplot", extent: "min-max", size: 30, color: colours.green };
  const note = "After refinement. Each dot is a split.";
  return chart(
    `Spread over the splits: ${name}`,
    note,
    rows.filter(({ value }) => value !== null),
    {
      height: 190,
      encoding,
      layer: [
        { mark: { ...box, box: { opacity: 0.45 }, median: { color: colours.green } } },
        { mark: { type: "circle", color: colours.green, opacity: 1 } },
      ],
    },
  );
}

const detectorColour = (detectors) =>
  colourBy(
    "series",
    detectors.map(([name]) => name),
    null,
    5,
  );

function defenceChart(detectors, title, note, key) {
  const rows = detectors.flatMap(([series, { defences }]) =>
    entries(defences).map(([name, record]) => ({ name, series, value: record[key] })),
  );
  const spec = bars(rows, share("value", null), detectorColour(detectors));
  return chart(title, note, rows, { ...spec, height: Math.max(spec.height, 220) });
}

function thresholdChart(detectors) {
  const rows = detectors.flatMap(([series, { curve }]) =>
    entries(curve).map(([threshold, { rr, real_removed }]) => ({
      series,
      threshold: Number(threshold),
      rr,
      real_removed,
    })),
  );
  const [x, y] = [share("real_removed", "Real instructions removed"), share("rr", "Recovered")];
  const spec = lines(x, y, detectorColour(detectors), { point: true });
  spec.encoding.order = quantity("threshold", "Threshold");
  const note = "Each point is a threshold of the default refiner.";
  return chart(
    "Recovery against its cost",
    note,
    rows.filter(({ rr }) => rr !== null),
    spec,
  );
}

function familyChart([name, { defences }]) {
  const rows = entries(defences)
    .filter(([defence]) => !["none", "oracle", "adversarial_training"].includes(defence))
    .flatMap(([column, { families }]) =>
      entries(families)
        .filter(([, { inserted }]) => inserted > 0)
        .map(([row, { inserted, removed }]) => ({ row, column, value: removed / inserted })),
    );
  const spec = heatmap(rows, ".0%", { domain: [0, 1], range: [colours.red, colours.green] });
  return chart("Junk removed, by family", `Of the junk that was aimed at ${name}.`, rows, spec);
}

function rewardChart([name, { reward_curves: curves }]) {
  const rows = curves.flatMap((curve, i) =>
    curve.map((reward, step) => ({
      series: `split ${i + 1}`,
      progress: step / Math.max(1, curve.length - 1),
      reward,
    })),
  );
  const color = colourBy("series", distinct(rows.map(({ series }) => series)), null, 5);
  const spec = lines(
    share("progress", "Training"),
    quantity("reward", "Mean reward", unanchored),
    color,
  );
  return chart(`Reward curve: ${name}`, null, rows, spec);
}

// In an excerpt, `-` marks junk that was removed, `+` junk that stayed, and `!` a real instruction
// that was removed. Each stage is a score, and the look of each kind of word.
const caseStages = [
  ["Clean", "clean", { "-": "gone", "+": "gone" }],
  ["With junk", "perturbed", { "-": "removed", "+": "removed" }],
  ["Refined", "refined", { "-": "gone", "+": "removed", "!": "doubtful.lost" }],
];

function caseCard({ id, excerpt, scores, junk_recall }, threshold) {
  const words = excerpt.split(" ").map((word) => word.match(/^([-+!]?)(.*)$/s));
  const verdict = (score) => `${fixed(3)(score)} ${score >= threshold ? "flagged" : "passed"}`;
  const line = ([title, key, looks]) => [
    h("b", title),
    h("span", verdict(scores[key])),
    h(
      "div",
      words.map(([, sign, word]) => h(`code.${looks[sign] ?? "real"}`, word)),
    ),
  ];
  const note = `Refinement removed ${percent(junk_recall)} of its junk.`;
  return card(id, note, null, h("div.words", caseStages.map(line)));
}
