// How well the detectors of an audit do on clean samples.

// Names and records. The user's own model comes first, if there is one.
const detectorsIn = (record) =>
  entries({ ...(record.model && { model: record.model }), ...record.representations });

// A representation has the same colour in every chart, whichever others are in it.
function detectorColours(names) {
  const order = [
    "full",
    "pca",
    "vae",
    "vae_mandelbrot",
    "vae_mandelbrot_flow",
    "flow_only",
    "model",
  ];
  const colourOf = (name) => Object.values(colours).at(order.indexOf(name));
  return colourBy("series", names, names.map(colourOf), 4);
}

const nameColumn = (label) => column(label, ([name]) => name);

function cleanTable(detectors) {
  const clean = ([, record]) => record.clean;
  return table("Detection on clean samples", "With 95% intervals.", detectors, [
    nameColumn("Detector"),
    column("Columns", ([, record]) => record.width, count),
    estimateColumn("AUC", clean, "auc", fixed(4)),
    column("Average precision", (row) => clean(row).average_precision, fixed(4)),
    estimateColumn("F1", clean, "f1", fixed(4)),
    estimateColumn("Recall", clean, "recall", percent),
    estimateColumn("False positives", clean, "fpr", percent),
  ]);
}

function curveChart(detectors, title, key, x, y) {
  const rows = detectors.flatMap(([series, { clean }]) =>
    (clean[key] ?? []).map(([x, y], step) => ({ series, x, y, step })),
  );
  const spec = lines(x, y, detectorColours(detectors.map(([name]) => name)));
  spec.encoding.order = quantity("step", "Point");
  return chart(title, null, rows, { ...spec, height: 260 });
}

// Good detectors differ only at the fewest false positives, which a root scale spreads out.
function rankingCharts(detectors) {
  const values = [0, 0.01, 0.05, 0.1, 0.25, 0.5, 1];
  const fpr = quantity("x", "False positives, on a square-root scale", {
    scale: { type: "sqrt" },
    axis: { format: "~%", values, tickCount: values.length + 1 },
  });
  return halves(
    curveChart(detectors, "ROC curves", "roc", fpr, share("y", "Recall")),
    curveChart(
      detectors,
      "Precision and recall",
      "precision_recall",
      share("x", "Recall"),
      share("y", "Precision", unanchored),
    ),
  );
}

function mcnemarTable(tests) {
  const small = numeric((p) => (p < 0.001 ? p.toExponential(1) : p.toFixed(3)));
  return table(
    "McNemar tests",
    "A small p means that the two differ by more than chance.",
    tests,
    [
      column("First", (test) => test.first),
      column("Second", (test) => test.second),
      column("Only the first is right", (test) => test.only_first_right, count),
      column("Only the second is right", (test) => test.only_second_right, count),
      column("p", (test) => test.p, small),
    ],
    7,
  );
}
