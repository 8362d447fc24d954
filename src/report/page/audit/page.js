// The page of an audit.

function gateNotice({ passed, f1, worst, fail_under: least }) {
  const figures = `its lowest F1 is ${fixed(4)(f1)} (${worst ?? "none was measured"}), against ${least}.`;
  return h(
    passed ? "p.passed" : "p.failed",
    h("b", passed ? "The gate passes: " : "The gate fails: "),
    figures,
  );
}

function auditAnswer(results) {
  const { detector, fragility, data, gate, baseline } = results;
  const [[, { clean, probes }]] = detectorsIn(results);
  const subject = detector === "model" ? "your model" : "a LightGBM detector on all features";
  const [worst] = entries(probes).sort(([, a], [, b]) => (b.flip_rate ?? 0) - (a.flip_rate ?? 0));
  const [block] = entries(fragility.blocks).sort(([, a], [, b]) => b - a);
  const compared = baseline?.figures.filter((one) => one.detector === detector) ?? [];
  const worse = compared.filter((one) => one.change === "worse");
  return answer(
    fragility.fragile > 0
      ? `Probes flip the verdict on ${percent(fragility.share)} of the held-out samples`
      : "No probe flips the verdict on any held-out sample",
    prose(
      `The audit is of ${subject}, which the charts call “${detector}”. `,
      worst?.[1].flip_rate > 0 &&
        `The probe that does most is “${worst[0]}”: at full intensity it flips ${percent(worst[1].flip_rate)} of the samples that it acts on. `,
      block && `The feature block that drives the most flips is “${block[0]}”. `,
      compared.length > 0 &&
        `Against the baseline, ${count(worse.length)} of its ${counted(compared.length, "figure")} got worse. `,
      "Probes change feature vectors, not files, so a flip is not a working evasion.",
    ),
    gate && gateNotice(gate),
    tiles(
      [`${count(fragility.fragile)} of ${count(fragility.samples)}`, "held-out samples flip"],
      [fixed(4)(clean.auc), "AUC on clean samples"],
      [fixed(4)(clean.f1), "F1 on clean samples"],
      worst && [fixed(4)(worst[1].f1), `F1 under ${worst[0]}`],
      [count(data.samples), `samples of ${counted(data.columns, "column")}`],
    ),
  );
}

function baselineParts({ baseline, detector }) {
  if (!baseline) return null;
  const rows = baseline.figures.filter((one) => one.detector === detector || one.change !== "same");
  const text = (label) => column(label, (one) => one[label.toLowerCase()]);
  return [
    !baseline.same_samples && h("p.warning", "The baseline held out other samples."),
    !baseline.same_probes && h("p.warning", "The baseline's probes had other sizes."),
    table("Against the baseline", "A change counts if the intervals do not overlap.", rows, [
      ["Detector", "Condition", "Figure", "Change"].map(text),
      column("Before", (one) => one.before, fixed(4)),
      column("Now", (one) => one.now, fixed(4)),
    ]),
  ];
}

function drawPage([results]) {
  const detectors = detectorsIn(results);
  const byName = new Map(detectors);
  const representations = entries(results.representations);
  const probesWithPaths = () => distinct((results.paths ?? []).map(({ probe }) => probe)).reverse();
  showPage(
    guarded(() => auditAnswer(results)),
    section("Probes", () => [
      chooser("Detector", [...byName.keys()], (name) => responseCharts(name, byName.get(name))),
      f1Heatmap(detectors),
      probeTable(detectors),
      entries(results.skipped_probes).map(([name, why]) => prose(`${name} is left out: ${why}.`)),
    ]),
    section("Fragile samples", () => fragilityParts(results.fragility)),
    section("Pairs", () => pairParts(results.pairs, "as given")),
    section("Synthetic junk", () => pairParts(results.junk, "with synthetic junk")),
    section("Baseline", () => baselineParts(results)),
    section("Clean samples", () => [
      cleanTable(detectors),
      rankingCharts(detectors),
      mcnemarTable(results.mcnemar),
    ]),
    section("Latent space", () => [
      results.paths?.length > 0 &&
        chooser("Probe", probesWithPaths(), (probe) => pathChart(results, probe)),
      prose(
        "Test samples on the first two principal components. Far outliers lie outside the frames.",
      ),
      thirds(representations.map(projectionChart)),
      boundaryParts(representations),
    ]),
    section("Diagnostics", () => diagnosticParts(results)),
    section("Training", () => trainingParts(results.training)),
    section("Data", () => dataParts(results)),
  );
}
