// Escape times, LED and the shifts of PINNFlow, and whether they tell more than the plain figures.

// Names and records, of the probes and of the pairs.
function diagnosticsIn({ diagnostics, pairs, junk }) {
  const real = { pairs: pairs?.perturbed.diagnostics, junk: junk?.perturbed.diagnostics };
  return entries({ ...diagnostics, ...real }).filter(([, record]) => record);
}

function escapeChart(times) {
  const rows = entries(times).flatMap(([label, { histogram }]) => {
    const total = sum(histogram, (samples) => samples);
    const bin = (samples, i) => ({
      label,
      time: (i + 0.5) / histogram.length,
      value: samples / total,
    });
    return total > 0 ? histogram.map(bin) : [];
  });
  const note = "Where the classes overlap, the escape time cannot tell them apart.";
  return chart("Escape times by class", note, rows, {
    mark: { type: "area", interpolate: "step", opacity: 0.5 },
    encoding: {
      x: quantity("time", "Mean normalised escape time"),
      y: share("value", "Share of the class", { stack: null }),
      color: classColours,
    },
  });
}

// `changes` are names and distributions.
function spreadChart(title, note, changes, height) {
  const rows = changes
    .filter(([, { quantiles }]) => quantiles)
    .map(
      ([
        series,
        {
          mean,
          quantiles: [, p05, p25, median, p75, p95],
        },
      ]) => ({ series, mean, p05, p25, median, p75, p95 }),
    );
  const x = (field) => quantity(field, null, { axis: { tickCount: 4 } });
  const color = { ...probeColours(rows.map(({ series }) => series)), legend: null };
  return chart(title, note, rows, {
    height,
    encoding: { y: category("series"), color },
    layer: [
      { mark: "rule", encoding: { x: x("p05"), x2: { field: "p95" } } },
      {
        mark: { type: "bar", size: 16, opacity: 0.5 },
        encoding: { x: x("p25"), x2: { field: "p75" } },
      },
      { mark: { type: "tick", size: 16, thickness: 2, opacity: 1 }, encoding: { x: x("median") } },
      {
        mark: { type: "point", shape: "diamond", filled: true, size: 60, opacity: 1 },
        encoding: { x: x("mean") },
      },
    ],
  });
}

function predictionParts(changes, detector) {
  const checks = changes.map(([name, record]) => [name, record.flip_prediction[detector]]);
  const done = checks.filter(([, check]) => !check.skipped);
  const helpersIn = (check) =>
    entries(check.diagnostics)
      .filter(([, one]) => one.adds)
      .map(([name]) => name);
  const auc = (group, key, label) => column(label, ([, check]) => check[group][key].auc, fixed(3));
  const useful = done.filter(([, check]) => helpersIn(check).length > 0).map(([name]) => name);
  const verdict =
    useful.length > 0
      ? `LED or a shift predicts flips better than margin and displacement alone under ${listed(useful)}.`
      : "LED and the shifts add nothing to margin and displacement in predicting flips.";
  return [
    done.length > 0 && prose(h("b", verdict)),
    table("Predicting flips", `The AUC of each figure for the flips of ${detector}.`, done, [
      nameColumn("Change"),
      entries({ margin: "Margin", displacement: "Displacement", together: "Both" }).map(
        ([key, label]) => auc("plain", key, label),
      ),
      Object.keys(done[0]?.[1].diagnostics ?? {}).map((key) =>
        auc("diagnostics", key, key === "led" ? "LED" : `${key} shift`),
      ),
      column("Adds to both", ([, check]) => helpersIn(check).join(", ") || "nothing"),
    ]),
    checks.map(([name, { skipped }]) => skipped && prose(`${name} is not checked, as ${skipped}.`)),
  ];
}

function diagnosticParts(results) {
  const changes = diagnosticsIn(results);
  const boxes = "Box: the middle half. Line: 90%. Diamond: the mean.";
  const shiftChart = (key) =>
    spreadChart(
      `Flow shift: ${key}`,
      null,
      changes.map(([name, { shifts }]) => [name, shifts[key]]),
      Math.max(180, 36 * changes.length),
    );
  const meanLed = ({ led }) => estimateOf("mean")(led);
  return [
    halves(
      escapeChart(results.escape_times),
      spreadChart(
        "LED: how far the escape times move",
        boxes,
        changes.map(([name, { led }]) => [name, led]),
        220,
      ),
    ),
    thirds(
      intensityChart(
        "Mean LED by intensity",
        null,
        results.diagnostics,
        quantity("value", null),
        meanLed,
      ),
      Object.keys(changes[0][1].shifts).map(shiftChart),
    ),
    predictionParts(changes, results.detector),
  ];
}
