// The encodings and shapes of chart that several pages use.

const quantity = (field, title, more) => ({ field, title, type: "quantitative", ...more });
const share = (field, title, more) => quantity(field, title, { axis: { format: "~%" }, ...more });
const unanchored = { scale: { zero: false } };

// In the order of the rows.
const category = (field, more) => ({
  field,
  type: "nominal",
  sort: null,
  axis: { title: null },
  ...more,
});

// Without a `range`, the names take the colours in turn.
function colourBy(field, names, range, columns = 4) {
  const scale = { domain: names.map(plain), ...(range && { range }) };
  return { field, type: "nominal", scale, legend: { columns } };
}

// Rows have `x`, `y` and `series`.
function lines(x, y, color, mark) {
  return {
    mark: { type: "line", strokeWidth: 1.8, ...mark },
    encoding: { x, y, color },
  };
}

// Rows have `name` and `value`, and may have `series`.
function bars(rows, value, color) {
  return {
    height: Math.max(60, rows.length * (color ? 15 : 24)),
    mark: { type: "bar", cornerRadiusEnd: 2 },
    encoding: {
      y: category("name"),
      x: value,
      ...(color && { color, yOffset: { field: "series", sort: null } }),
    },
  };
}

// Rows have `row`, `column` and `value`.
function heatmap(rows, format, scale) {
  const encoding = {
    x: category("column", { axis: { title: null, orient: "top" } }),
    y: category("row"),
  };
  const fill = quantity("value", null, { scale, legend: null });
  return {
    height: 30 * distinct(rows.map(({ row }) => row)).length,
    encoding,
    layer: [
      { mark: { type: "rect", opacity: 0.45, cornerRadius: 3 }, encoding: { color: fill } },
      { mark: { type: "text", fontSize: 12 }, encoding: { text: { field: "value", format } } },
    ],
    config: { scale: { bandPaddingInner: 0.06 } },
  };
}
