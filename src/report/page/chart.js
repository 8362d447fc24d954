// Draws Vega-Lite charts, one at a time and after the text, so that a page can be read at once.
//
// Values from the results go into a chart only as data or as a scale's domain, never into an
// expression or the name of a field.

// They read on white and on black.
const colours = {
  blue: "#3b82d6",
  orange: "#e8833a",
  green: "#2fa37a",
  red: "#d9485f",
  purple: "#9a6fd0",
  yellow: "#c9a415",
  cyan: "#4cb8cf",
  grey: "#8b95a3",
};
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function theme(isDark) {
  const [ink, faint] = isDark ? ["#b6bfcc", "#2c333f"] : ["#4a5565", "#e6e9ee"];
  const labels = { labelColor: ink, titleColor: ink, labelFontSize: 11, titleFontWeight: 500 };
  return {
    font: "system-ui, sans-serif",
    view: { stroke: null },
    axis: { ...labels, gridColor: faint, domainColor: faint, tickColor: faint, titlePadding: 8 },
    axisQuantitative: { tickCount: 6 },
    axisXDiscrete: { labelAngle: 0 },
    legend: {
      ...labels,
      orient: "bottom",
      title: null,
      symbolOpacity: 1,
      symbolSize: 60,
      columnPadding: 7,
    },
    range: { category: Object.values(colours) },
    mark: { color: colours.blue, tooltip: true },
    text: { color: ink },
    rule: { color: ink },
  };
}

function viewOf(spec, width, isDark, background) {
  const whole = { width, height: 220, autosize: { type: "fit-x", contains: "padding" }, ...spec };
  const compiled = vegaLite.compile({ ...whole, background }, { config: theme(isDark) }).spec;
  return new vega.View(vega.parse(compiled), { renderer: "svg" });
}

const tooltip = h("div.tooltip");

function showTooltip(_handler, event, _item, value) {
  tooltip.hidden = !value;
  if (!value) return;
  const lines = entries(value).map(([name, text]) => h("div", h("span", name), text));
  document.body.append(fill(tooltip, lines));
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
  set(tooltip.style, { left: `${left}px`, top: `${event.clientY + 14}px` });
}

const charts = new Set();
let drawing = Promise.resolve();

function enqueue(one) {
  one.place.ariaBusy = "true";
  drawing = drawing.then(async () => {
    await new Promise((resume) => setTimeout(resume));
    one.view?.finalize();
    if (!one.place.isConnected) return charts.delete(one);
    try {
      one.view = viewOf(one.spec, one.place.clientWidth, prefersDark.matches, "transparent");
      one.view.tooltip(showTooltip).initialize(one.place);
      one.view.addEventListener(
        "click",
        (_event, item) => item?.datum && one.onclick?.(item.datum),
      );
      await one.view.runAsync();
    } catch (error) {
      fill(one.place, damage(error));
    }
    one.place.ariaBusy = "false";
  });
}

prefersDark.addEventListener("change", () => charts.forEach(enqueue));

// There is no chart without rows. A saved one is light, as it is meant for a document.
function chart(title, note, rows, spec, onclick) {
  if (rows.length === 0) return null;
  const cell = ([key, value]) => [key, typeof value === "number" ? value : value && plain(value)];
  const values = rows.map((row) => Object.fromEntries(entries(row).map(cell)));
  const one = { place: h("div.chart"), spec: { data: { values }, ...spec }, onclick };
  one.place.style.minHeight = `${spec.height ?? 220}px`;
  charts.add(one);
  enqueue(one);
  const save = button("button.save", "SVG", async () => {
    const view = viewOf(one.spec, one.place.clientWidth, false, "white");
    download(title, "svg", "image/svg+xml", await view.toSVG());
  });
  return card(title, note, save, one.place);
}
