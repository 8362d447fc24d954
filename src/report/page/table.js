// Tables, which show rounded figures a page at a time, and save all their rows unrounded.

// A column with a format holds numbers.
function column(label, valueOf, format) {
  return { label, valueOf, isNumber: Boolean(format), cell: (row) => format?.(valueOf(row)) };
}

// A figure with its 95% interval, whose ends get columns of their own in a CSV file.
function estimateColumn(label, recordOf, key, format) {
  const end = (i) => (row) => recordOf(row)?.[`${key}_interval`]?.[i];
  const range = (row) => end(0)(row) != null && `${format(end(0)(row))} to ${format(end(1)(row))}`;
  const valueOf = (row) => recordOf(row)?.[key];
  return [
    {
      ...column(label, valueOf, format),
      cell: (row) => [format(valueOf(row)), h("small", range(row))],
    },
    { ...column(`${label} low`, end(0)), isHidden: true },
    { ...column(`${label} high`, end(1)), isHidden: true },
  ];
}

function linkColumn(label, valueOf, follow) {
  const cell = (row) => button("button.link", valueOf(row), () => follow(row));
  return { ...column(label, valueOf), cell };
}

// A spreadsheet would run text that starts like a formula, so an apostrophe goes before it.
function csvCell(value) {
  if (value == null || typeof value === "number") return value ?? "";
  const text = plain(value).replace(/^(?=\s*[=+\-@])/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

function csvButton(title, columns, rowsOf) {
  return button("button.save", "CSV", () => {
    const line = (cellOf) => `${columns.map((one) => csvCell(cellOf(one))).join(",")}\r\n`;
    const lines = rowsOf().map((row) => line((one) => one.valueOf(row)));
    download(title, "csv", "text/csv", line((one) => one.label) + lines.join(""));
  });
}

// There is no table without rows.
function table(title, note, rows, nestedColumns, pageSize = 20) {
  if (rows.length === 0) return null;
  const columns = nestedColumns.flat(2).filter(Boolean);
  const shown = columns.filter((one) => !one.isHidden);
  const line = (tag, contentOf) =>
    h(
      "tr",
      shown.map((one) => h(one.isNumber ? `${tag}.number` : tag, contentOf(one))),
    );
  const draw = (page) => {
    const body = page.map((row) => line("td", (one) => one.cell(row) ?? one.valueOf(row)));
    return h(
      "div.scrolls",
      h(
        "table",
        h(
          "thead",
          line("th", (one) => one.label),
        ),
        h("tbody", body),
      ),
    );
  };
  return card(
    title,
    note,
    csvButton(title, columns, () => rows),
    paged(rows, pageSize, draw),
  );
}

// Of names and values.
function factTable(title, facts) {
  const text = (value) => (typeof value === "number" ? value : [value].flat().join(", "));
  const columns = [column("Name", ([name]) => name), column("Value", ([, value]) => text(value))];
  return table(
    title,
    null,
    facts.filter(([, value]) => value != null),
    columns,
    30,
  );
}
