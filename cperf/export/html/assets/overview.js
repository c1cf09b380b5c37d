// The overview: cards of facts about the recordings.

class Overview {
  id = "overview";
  title = "Overview";
  ignoresSearch = true;

  constructor(warnings, cards) {
    Object.assign(this, { warnings, cards });
    this.node = el(".view.overview", { tabIndex: -1 });
  }

  show(event) {
    const items = this.warnings.map((warning) => el("li", prose(warning)));
    const warnings = items.length && card("Warnings", el("ul.warnings", items));
    this.node.replaceChildren(el(".cards", warnings, this.cards(event)));
  }

  focus() {
    this.node.focus({ preventScroll: true });
  }

  keys() {
    return {};
  }
}

const card = (title, content) => el("section.card", el("h2", title), content);

const factList = (facts) =>
  el("dl", facts.flatMap(([label, value]) => [el("dt", label), el("dd", value)]));

// A small table. The columns numbered in `figures` are set to the right.
function grid(headings, rows, figures) {
  const line = (tag, cells) =>
    el("tr", cells.map((cell, n) => el(figures.includes(n) ? `${tag}.number` : tag, cell)));
  return el("table", line("th", headings), rows.map((cells) => line("td", cells)));
}

const warningsLink = (warnings) =>
  warnings.length
    ? [routeLink("a.warning", { view: "overview" }, `⚠ ${counted(warnings.length, "warning")}`)]
    : [];
