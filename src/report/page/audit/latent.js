// The shape of the representations: projections, paths under the probes, and the boundary.

const classNames = ["benign", "malicious"];
const classColours = colourBy("label", classNames, [colours.blue, colours.orange]);
const plane = {
  x: quantity("x", "First component", unanchored),
  y: quantity("y", "Second component", unanchored),
};

// A few far points would squeeze all others into one spot, so the scales leave them out.
function framed(points) {
  const frame = (axis) => {
    const [low, high] = vega.quantiles(points, [0.02, 0.98], (point) => point[axis]);
    const [least, most] = vega.extent(points, (point) => point[axis]);
    const margin = 0.4 * (high - low) || Infinity;
    const domain = [Math.max(least, low - margin), Math.min(most, high + margin)];
    return {
      ...plane[axis],
      scale: { domain, nice: false, zero: false, padding: 8 },
      axis: { tickCount: 4 },
    };
  };
  return { x: frame("x"), y: frame("y") };
}

const projected = (points) =>
  points.map(([x, y, truth]) => ({ x, y, label: classNames[truth] ?? "unlabelled" }));

function projectionChart([name, { projection }]) {
  const rows = projected(projection);
  if (rows.length === 0) return null;
  const labels = [...classNames, "unlabelled"].slice(
    0,
    rows.some(({ label }) => label === "unlabelled") ? 3 : 2,
  );
  return chart(`Plane of ${name}`, null, rows, {
    mark: { type: "circle", size: 14, opacity: 0.55, clip: true, aria: false },
    encoding: {
      ...framed(rows),
      color: colourBy("label", labels, [colours.blue, colours.orange, colours.grey]),
    },
  });
}

function pathChart(results, probe) {
  const cloud = projected(results.representations.vae.projection).filter(
    ({ label }) => label !== "unlabelled",
  );
  const steps = results.paths
    .filter((path) => path.probe === probe)
    .flatMap(({ path, points }, id) =>
      points.map(([x, y, score], i) => ({
        id,
        path,
        x,
        y,
        score,
        intensity: i / (points.length - 1),
      })),
    );
  const threshold = results.settings.threshold;
  for (const step of steps) step.verdict = step.score >= threshold ? "flagged" : "passed";
  const layer = (filter, mark, encoding) => ({
    transform: [{ filter }],
    mark: { clip: true, ...mark },
    encoding,
  });
  const verdict = {
    color: colourBy("verdict", ["flagged", "passed"], [colours.red, colours.green]),
    tooltip: ["path", "intensity", "score"].map((field) => ({
      field,
      format: field === "path" ? undefined : ".3f",
    })),
  };
  const note =
    "Malicious samples move from the large dot as the intensity grows, in the plane of the VAE. " +
    `The dots tell the verdict of ${results.detector}.`;
  return chart(`Latent paths: ${probe}`, note, [...cloud, ...steps], {
    height: 380,
    encoding: framed([...cloud, ...steps]),
    resolve: { scale: { color: "independent" } },
    layer: [
      layer(
        "datum.label",
        { type: "circle", size: 18, opacity: 0.22, tooltip: false, aria: false },
        { color: classColours },
      ),
      layer(
        "datum.verdict",
        { type: "line", color: colours.grey, strokeWidth: 1.3, tooltip: false },
        {
          detail: { field: "id" },
          order: quantity("intensity"),
        },
      ),
      layer("datum.verdict", { type: "circle", size: 26, opacity: 1 }, verdict),
      layer(
        "datum.intensity === 0",
        { type: "circle", size: 110, opacity: 1 },
        { ...verdict, color: { ...verdict.color, legend: null } },
      ),
    ],
  });
}

function boundaryParts(representations) {
  const fitted = representations.filter(([, { boundary }]) => boundary.scales);
  const rows = fitted.flatMap(([series, { boundary }]) =>
    boundary.scales.map(([side, boxes]) => ({
      series,
      fineness: -Math.log(side),
      boxes: Math.log(boxes),
      fit: boundary.intercept - boundary.dimension * Math.log(side),
    })),
  );
  const encoding = {
    x: quantity("fineness", "log(1 / side)", unanchored),
    color: detectorColours(fitted.map(([name]) => name)),
  };
  const y = (field) => ({ y: quantity(field, "log(boxes)", unanchored) });
  const figure = (label, key, format) => column(label, ([, { boundary }]) => boundary[key], format);
  return halves(
    chart("Box-count fits", "The slope is the dimension.", rows, {
      encoding,
      layer: [
        { mark: { type: "line", strokeWidth: 1.3 }, encoding: y("fit") },
        { mark: { type: "circle", opacity: 1 }, encoding: y("boxes") },
      ],
    }),
    table(
      "Dimension of the decision boundary",
      "Of the most uncertain fifth of the test samples.",
      representations,
      [
        nameColumn("Representation"),
        figure("Samples", "samples", count),
        figure("Dimension", "dimension", fixed(2)),
        figure("R²", "r2", fixed(3)),
      ],
    ),
  );
}
