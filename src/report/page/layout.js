// The parts that all pages are made of.

// Results may come from anywhere, so a part that cannot be drawn leaves the others standing.
function guarded(draw) {
  try {
    return draw();
  } catch (error) {
    return damage(error);
  }
}

function damage(error) {
  return h("p.warning.damage", `This part of the results cannot be drawn: ${error.message}`);
}

function answer(headline, ...details) {
  return h("div.answer", h("h1", headline), details);
}

// Each tile is a figure and what it means.
function tiles(...all) {
  return h(
    "div.tiles",
    all.filter(Boolean).map(([figure, label]) => h("div.tile", h("b", figure), label)),
  );
}

// It is left out if `draw` gives nothing.
function section(title, draw) {
  const content = nodes(guarded(draw));
  return content.length > 0 && h("section", h("h2", title), content);
}

function card(title, note, actions, ...content) {
  const heading = h("figcaption", h("div", h("h3", title), note && h("p", note)), actions);
  return h("figure", heading, content);
}

const prose = (...text) => h("p.prose", text);
const halves = (...cards) => nodes(cards).length > 0 && h("div.halves", cards);
const thirds = (...cards) => nodes(cards).length > 0 && h("div.thirds", cards);

function select(label, options, onchange) {
  const menu = h(
    "select",
    options.map((option) => h("option", option)),
  );
  set(menu, { ariaLabel: label, onchange: () => onchange(options[menu.selectedIndex]) });
  return h("label", label, menu);
}

// What `draw` makes of the chosen option.
function chooser(label, options, draw) {
  const place = h("div");
  const show = (option) =>
    fill(
      place,
      guarded(() => draw(option)),
    );
  show(options[0]);
  return [options.length > 1 && h("div.controls", select(label, options, show)), place];
}

// Draws a page of the items at a time, so that their number costs nothing.
function paged(items, size, draw) {
  const [place, position] = [h("div"), h("span")];
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  let page = 0;
  const turns = [
    button("button", "First", () => turnTo(0)),
    button("button", "Previous", () => turnTo(page - 1)),
    button("button", "Next", () => turnTo(page + 1)),
    button("button", "Last", () => turnTo(last)),
  ];
  function show() {
    fill(
      place,
      guarded(() => draw(items.slice(page * size, (page + 1) * size))),
    );
    fill(position, `Page ${count(page + 1)} of ${count(last + 1)}`);
    for (const [i, turn] of turns.entries()) turn.disabled = page === (i < 2 ? 0 : last);
  }
  function turnTo(number) {
    page = number;
    show();
    if (place.getBoundingClientRect().top < 0) place.scrollIntoView();
  }
  show();
  return [place, last > 0 && h("div.pager", position, turns)];
}

// The links in the page's head follow its sections.
function showPage(...parts) {
  fill(document.querySelector("main"), parts);
  const link = (title) => button("button.link", title.textContent, () => title.scrollIntoView());
  fill(document.querySelector("nav"), [...document.querySelectorAll("h2")].map(link));
}

function storedResults() {
  const holders = [...document.querySelectorAll("script[type='application/json']")];
  return holders.map((holder) => JSON.parse(holder.textContent));
}

// Each kind of page has its own `drawPage`.
addEventListener("DOMContentLoaded", () => {
  try {
    drawPage(storedResults());
  } catch (error) {
    showPage(damage(error));
  }
});
