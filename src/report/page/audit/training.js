// The data of an audit, and how its models were trained.

// `curves` has a list of values for each name.
function epochChart(title, note, curves, type) {
  const rows = entries(curves)
    .flatMap(([series, values]) => values.map((value, i) => ({ series, epoch: i + 1, value })))
    .filter(({ value }) => type !== "log" || value > 0);
  const x = quantity("epoch", "Epoch", {
    scale: { zero: false, nice: false },
    axis: { tickMinStep: 1 },
  });
  const y = quantity("value", null, { scale: type === "log" ? { type } : { zero: false } });
  return chart(title, note, rows, {
    ...lines(x, y, colourBy("series", Object.keys(curves), null, 3)),
    height: 180,
  });
}

function vaeCharts({ epochs = [], kl }) {
  const curve = (title, key) => {
    const of = (part) => [part, epochs.map((epoch) => epoch[part][key])];
    return epochChart(
      title,
      null,
      Object.fromEntries(["training", "validation"].map(of)),
      "linear",
    );
  };
  const rows = kl.toSorted((a, b) => b - a).map((value, i) => ({ rank: i + 1, value }));
  return [
    curve("VAE loss", "loss"),
    curve("VAE reconstruction", "reconstruction"),
    curve("VAE KL", "kl"),
    chart("KL of each latent", null, rows, {
      height: 180,
      mark: "bar",
      encoding: {
        x: {
          field: "rank",
          type: "ordinal",
          title: "Latents, by rank",
          axis: { labelOverlap: true, labelSeparation: 6 },
        },
        y: quantity("value", "Nats"),
      },
    }),
  ];
}

function flowChart({ folds }) {
  const mean = (key) => folds[0].map((_, i) => sum(folds, (fold) => fold[i][key]) / folds.length);
  const curves = Object.keys(folds[0][0]).map((key) => [key, mean(key)]);
  return epochChart("PINNFlow losses", null, Object.fromEntries(curves), "log");
}

function pcaChart({ explained_share: shares }) {
  let total = 0;
  const rows = shares.map((value, i) => ({ components: i + 1, value: (total += value) }));
  const x = quantity("components", "Components", {
    scale: { nice: false },
    axis: { tickMinStep: 1 },
  });
  return chart("Variance that PCA explains", null, rows, {
    ...lines(x, share("value", null)),
    height: 180,
  });
}

function trainingParts({ vae, flow, pca }) {
  const health =
    `has ${counted(vae.latents, "latent")}, of which ${count(vae.active_units["0.01"])} are active, ` +
    `and keeps ${fixed(2)(vae.kl_per_sample)} nats of a sample.`;
  return [
    vae.collapsed
      ? h("p.warning", `The VAE has collapsed: it ${health}`)
      : prose(`The VAE has not collapsed: it ${health}`),
    thirds(vaeCharts(vae), flowChart(flow), pcaChart(pca)),
  ];
}

function dataParts({ data, settings, positive }) {
  const draw = (title, counts) => {
    const rows = entries(counts).map(([name, value]) => ({ name, value }));
    return chart(title, null, rows, bars(rows, quantity("value", "Samples")));
  };
  const { train, test, holdout, duplicate, conflict, unlabelled } = data;
  const { probes, ...rest } = settings;
  const facts = entries({
    "positive class": positive,
    features: data.features,
    columns: data.columns,
    ...rest,
  });
  return halves(
    h(
      "div",
      draw("Classes", { positive: data.positive, others: data.samples - data.positive }),
      draw("Parts", { train, test, holdout, duplicate, conflict, unlabelled }),
    ),
    factTable("Settings", [
      ...facts,
      ...entries(probes).map(([name, size]) => [`size of ${name}`, size]),
    ]),
  );
}
