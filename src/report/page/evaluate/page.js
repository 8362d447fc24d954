// The page of an evaluation.

function detectorSentence([name, { clean, perturbed, defences }]) {
  if (perturbed.attacked === 0)
    return prose(h("b", name), " flagged no sample that could be attacked.");
  const start = `: ${count(perturbed.evading)} of ${counted(perturbed.attacked, "attacked sample")} evaded it`;
  if (perturbed.evading === 0)
    return prose(h("b", name), start, ", so there was nothing to recover.");
  const [before, attacked, after] = [clean, perturbed, defences.default].map(({ f1 }) =>
    percent(f1),
  );
  return prose(
    h("b", name),
    `${start}, and ${count(defences.default.recovered)} were caught again; deleting as much at random `,
    `caught ${count(defences.random_deletion?.recovered)}. `,
    `Its F1 went from ${before} to ${attacked} with junk, and to ${after} once refined.`,
  );
}

function evaluationAnswer({ positive, data, settings, failures }, detectors) {
  const total = (valueOf) => sum(detectors, ([, detector]) => valueOf(detector));
  const attacked = total(({ perturbed }) => perturbed.attacked);
  const evading = total(({ perturbed }) => perturbed.evading);
  const recovered = total(({ defences }) => defences.default.recovered);
  const mean = (key) => total(({ defences }) => defences.default[key]) / detectors.length;
  const headline =
    evading > 0
      ? `Junk hid ${percent(evading / attacked)} of the attacked samples, and refinement exposed ${percent(recovered / evading)} of those again`
      : "Junk hid none of the attacked samples";
  return answer(
    headline,
    detectors.map(detectorSentence),
    prose("Counts are sums over the splits, and the headline adds up all detectors."),
    entries(failures).map(([name, why]) => h("p.warning", `${name} could not be trained: ${why}`)),
    tiles(
      [count(data.samples), `samples, ${count(data.positive)} of them ${positive}`],
      [settings.attacks[0], `attack, on up to ${percent(settings.budgets[0])} of the blocks`],
      [percent(mean("junk_recall")), "of the junk removed"],
      [percent(mean("real_removed")), "of real instructions removed"],
      [count(settings.splits), `splits, measured on ${settings.measured_on} data`],
    ),
  );
}

const rateColumns = (labels) =>
  entries(labels).map(([key, label]) => column(label, ({ record }) => record[key], percent));
const textColumns = (...labels) => labels.map((label) => column(label, (row) => row[label]));

function stageTable(detectors) {
  const rows = detectors.flatMap(([Detector, detector]) =>
    stagesOf(detector).map(([Samples, record]) => ({ Detector, Samples, record })),
  );
  const rates = { ...scoreNames, fpr: "False positives", fnr: "False negatives" };
  return table("Detection", null, rows, [textColumns("Detector", "Samples"), rateColumns(rates)]);
}

function defenceTable(detectors) {
  const rows = detectors.flatMap(([Detector, { defences }]) =>
    entries(defences).map(([Defence, record]) => ({ Detector, Defence, record })),
  );
  const rates = {
    rr: "Recovered",
    f1: "F1",
    fpr: "False positives",
    junk_recall: "Junk removed",
    real_removed: "Real removed",
  };
  const columns = [textColumns("Detector", "Defence"), rateColumns(rates)];
  return table("All defences", null, rows, columns, Math.max(1, rows.length / detectors.length));
}

function attackTable(detectors) {
  const rows = detectors.flatMap(([Detector, { attacks }]) =>
    entries(attacks).flatMap(([Attack, budgets]) =>
      entries(budgets).map(([budget, record]) => ({ Detector, Attack, budget, ...record })),
    ),
  );
  const defences = distinct(rows.flatMap((row) => Object.keys(row.defences)));
  const note = "The columns after Evading are the shares of those that each defence recovers.";
  return table("All attacks", note, rows, [
    textColumns("Detector", "Attack"),
    column("Budget", ({ budget }) => Number(budget), percent),
    column("Evading", ({ perturbed }) => perturbed.asr, percent),
    defences
      .filter((name) => name !== "none")
      .map((name) => column(name.replaceAll("_", " "), (row) => row.defences[name]?.rr, percent)),
  ]);
}

function caseStudies(detectors, threshold) {
  const withCases = new Map(detectors.filter(([, { cases }]) => cases.length > 0));
  const draw = (name) =>
    paged(withCases.get(name).cases, 4, (page) => page.map((one) => caseCard(one, threshold)));
  return (
    withCases.size > 0 && [
      prose(
        "The first samples that evaded, around their first junk, with the detector's score. ",
        "Junk is red, and real instructions that refinement removed are struck out.",
      ),
      chooser("Detector", [...withCases.keys()], draw),
    ]
  );
}

function timeTable({ detectors, refiners }) {
  const rows = entries({ detector: detectors, refiner: refiners }).flatMap(([kind, models]) =>
    entries(models).flatMap(([name, { seconds }]) =>
      (typeof seconds === "number" ? [["training", seconds]] : entries(seconds))
        .filter(([, value]) => typeof value === "number")
        .map(([Step, value]) => ({ Model: `${name} ${kind}`, Step, value })),
    ),
  );
  const columns = [textColumns("Model", "Step"), column("Seconds", ({ value }) => value, precise)];
  return table("Time", "Wall time, as a mean over the splits.", rows, columns);
}

function drawPage([results]) {
  const detectors = entries(results.detectors);
  const facts = [["positive class", results.positive], ...entries(results.settings)];
  for (const [name, value] of entries(results.data)) facts.push([`data: ${name}`, value]);
  showPage(
    guarded(() => evaluationAnswer(results, detectors)),
    section("Recovery", () => [
      detectors.map((one) => halves(recoveryChart(one), boxChart(one))),
      stageTable(detectors),
    ]),
    section("Defences", () => [
      prose(
        "Read each against random_deletion: a detector that any edit unsettles recovers much by ",
        "chance. The oracle removes exactly the inserted junk.",
      ),
      halves(
        defenceChart(detectors, "Evading samples caught again", "More is better.", "rr"),
        defenceChart(detectors, "Real instructions removed", "Less is better.", "real_removed"),
      ),
      defenceTable(detectors),
      thresholdChart(detectors),
    ]),
    section("Attacks", () => [
      attackTable(detectors),
      chooser("Detector", Object.keys(results.detectors), (name) =>
        familyChart([name, results.detectors[name]]),
      ),
    ]),
    section("Case studies", () => caseStudies(detectors, results.settings.threshold)),
    section("Training", () =>
      halves(
        entries(results.refiners)
          .filter(([, one]) => one.reward_curves)
          .map(rewardChart),
      ),
    ),
    section("The run", () => halves(factTable("Settings", facts), timeTable(results))),
  );
}
