// The only way in which anything gets onto a page. Strings become text nodes and never markup.

// Control characters are written as escapes, so that a name cannot hide or reorder its own text.
function plain(value) {
  const escape = (c) => `\\u{${c.codePointAt(0).toString(16)}}`;
  return String(value).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escape);
}

// Children may be nested in lists. Those that are false, null or undefined are left out.
function nodes(children) {
  return [children]
    .flat(Infinity)
    .filter((child) => child !== false && child != null)
    .map((child) => (child instanceof Node ? child : plain(child)));
}

// h("p.note", "text")
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, children);
}

// Properties are set apart from children, so that no value from the results is ever taken for them.
const set = Object.assign;

const button = (selector, label, onclick) => set(h(selector, label), { onclick });

function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

function download(title, extension, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  const stem = title
    .toLowerCase()
    .match(/[a-z0-9]+/g)
    .join("-");
  set(h("a"), { href, download: `${stem}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Formats. Each gives a dash for a figure that is missing.
const numeric = (format) => (value) => (typeof value === "number" ? format(value) : "–");
const count = numeric(new Intl.NumberFormat("en").format);
const fixed = (digits) => numeric((value) => value.toFixed(digits));
const precise = numeric((value) => String(Number(value.toPrecision(3))));
const percent = numeric((value) => {
  const isSmall = value !== 0 && Math.abs(value) < 0.01;
  return `${isSmall ? Number((100 * value).toPrecision(2)) : (100 * value).toFixed(1)}%`;
});
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const listed = (words) => new Intl.ListFormat("en-GB").format(words);

const entries = (record) => Object.entries(record ?? {});
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const range = (begin, end, step = 1) =>
  Array.from({ length: Math.ceil((end - begin) / step) }, (_, i) => begin + i * step);
const distinct = (values) => [...new Set(values)];
