// Where in a file its junk lies.

const offsetAxis = { labelExpr: "'0x' + format(datum.value, 'x')", grid: false };

// Round in hexadecimal.
function offsetEncoding(begin, end, title) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2((end - begin) / 12)));
  const values = range(Math.ceil(begin / step) * step, end + 1, step);
  const scale = { domain: [begin, end], nice: false, zero: false };
  return quantity("begin", title, { scale, axis: { ...offsetAxis, values } });
}

// The bytes of each kind in each stretch of `step` bytes.
function binned(junk, step) {
  const bins = new Map();
  const add = (begin, kind, bytes) => {
    const bin = bins.get(begin) ?? bins.set(begin, new Map()).get(begin);
    bin.set(kind, (bin.get(kind) ?? 0) + bytes);
  };
  for (const { kind, instructions } of junk) {
    for (const instruction of instructions) {
      const [from, to] = [instruction.offset, endOf(instruction)];
      for (let begin = from - (from % step); begin < to; begin += step)
        add(begin, kind, Math.min(to, begin + step) - Math.max(from, begin));
    }
  }
  return [...bins].flatMap(([begin, bin]) => {
    let top = 0;
    return Object.keys(kindColours)
      .filter((kind) => bin.has(kind))
      .map((kind) => {
        const [bytes, bottom] = [bin.get(kind), top];
        top += bytes / step;
        return { begin, end: begin + step, from: hex(begin), kind, bytes, bottom, top };
      });
  });
}

const stepFor = (bytes) => 2 ** Math.max(2, Math.ceil(Math.log2(bytes / 200)));

function fileStrip(file, junk) {
  if (!file.sections) return null;
  const largest = file.sections.toSorted((a, b) => b.size - a.size).slice(0, 200);
  const parts = largest.map(({ name, offset, size, executable }) => ({
    name: name || "unnamed",
    kind: executable ? "code" : "data",
    begin: offset,
    end: offset + size,
    middle: offset + size / 2,
    label: size / file.size > 0.008 * (name.length + 1) ? name : "",
  }));
  const marks = binned(junk, stepFor(file.size / 4)).map(({ begin, end, from }) => ({
    name: from,
    kind: "junk",
    begin,
    end,
  }));
  const x = offsetEncoding(0, file.size, null);
  const color = colourBy(
    "kind",
    ["code", "data", "junk"],
    [colours.blue, colours.grey, colours.red],
  );
  const band = (filter, mark) => ({
    transform: [{ filter }],
    mark: { type: "rect", ...mark },
    encoding: { x, x2: { field: "end" }, color, tooltip: [{ field: "name" }, { field: "kind" }] },
  });
  return chart(
    "The whole file",
    "Its sections, with the junk marked above them.",
    [...parts, ...marks],
    {
      height: 44,
      layer: [
        band("datum.kind != 'junk'", {
          y: 14,
          y2: 42,
          opacity: 0.35,
          xOffset: 0.5,
          x2Offset: -0.5,
        }),
        band("datum.kind == 'junk'", { y: 0, y2: 11 }),
        {
          transform: [{ filter: "datum.label" }],
          mark: { type: "text", y: 28, tooltip: false },
          encoding: { x: { ...x, field: "middle" }, text: { field: "label" } },
        },
      ],
    },
  );
}

function junkMap(junk, showRange) {
  let [first, last] = [Infinity, 0];
  for (const { instructions } of junk) {
    for (const one of instructions) {
      first = Math.min(first, one.offset);
      last = Math.max(last, endOf(one) - 1);
    }
  }
  const step = stepFor(last - first);
  const rows = binned(junk, step);
  const kinds = Object.keys(kindColours).filter((kind) => rows.some((row) => row.kind === kind));
  const spec = {
    height: 150,
    mark: { type: "rect", cursor: "pointer", x2Offset: -1 },
    encoding: {
      x: offsetEncoding(first - (first % step), last - (last % step) + step, "Offset in the file"),
      x2: { field: "end" },
      y: share("top", "Junk among the bytes"),
      y2: { field: "bottom" },
      color: colourBy(
        "kind",
        kinds,
        kinds.map((kind) => kindColours[kind]),
        6,
      ),
      tooltip: [{ field: "from" }, { field: "kind" }, { field: "bytes" }],
    },
  };
  const note = `Each bar stands for ${count(step)} bytes. Click one to see its findings.`;
  return chart("From the first junk to the last", note, rows, spec, showRange);
}
