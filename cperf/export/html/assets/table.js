// The view that a page opens with: a table to search and sort, and the open row's listing.

const NAME_PADDING = 32; // pixels, at most, as in rows.css
const CHARACTER_WIDTH = 7.6;

class TableView {
  // A column: {id, title, hint, cell(item, room), value(item), ascending}. `room` is how many
  // characters fit in the column of names. Items have a key for links.
  // An item that isn't a function has a link: what the address becomes when it is opened.
  // content(event) gives {items, columns, headline}, and perhaps another noun, a scope to follow
  // it, and what to say in the absence of items. Items come in their default order.
  constructor({ id, title, noun, content, binaryOf, rowClass, pane }) {
    Object.assign(this, { id, title, noun, content, binaryOf, rowClass, pane });
    this.rows = new Rows({
      label: title,
      height: 28,
      render: (index) => this.row(index),
      onOpen: (index) => this.open(index),
    });
    this.resizes = new ResizeObserver(([{ target }]) => this.fitNames(target));
    this.summary = el(".summary");
    this.empty = el("p.empty");
    this.status = el("footer", { role: "status" });
    const table = el("section.table", this.rows.node, this.empty, this.status);
    this.node = el(`.view.${id}`, this.summary, el(".split", table, pane.node));
  }

  show(event) {
    const { q, sort, fn, part, by = "" } = route.state;
    if (event !== this.event || by !== this.by) {
      Object.assign(this, { absence: "No samples.", scope: "", event, by }, this.content(event));
      this.summary.replaceChildren(...this.headline);
    }
    const item = this.items.find((each) => each.key === (each.link ? part : fn));
    this.node.classList.toggle("open", Boolean(fn));
    const selection = JSON.stringify([event, by, q || "", sort || ""]);
    const isNew = selection !== this.selection;
    if (isNew) this.fill();
    if (item && (isNew || item !== this.item)) this.rows.place(this.shown.indexOf(item), true);
    Object.assign(this, { selection, item });
    this.pane.show(item, event);
  }

  fill() {
    const fits = searchFilter();
    const sort = route.state.sort ?? "";
    const chosen = this.columns.find((column) => column.id === sort.replace(/^-/, ""));
    const sign = chosen && !sort.startsWith("-") ? 1 : -1;
    const sorted = chosen ?? this.columns.find((column) => column.isDefault);
    this.shown = this.items.filter((item) => fits(item.name, this.binaryOf(item)));
    if (sorted) {
      const values = new Map(this.shown.map((item) => [item, sorted.value(item)]));
      const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
      this.shown.sort((a, b) => sign * compare(values.get(a), values.get(b)));
    }
    const hadFocus = this.rows.head.contains(document.activeElement);
    const headings = this.columns.map((column) => this.heading(column, column === sorted && sign));
    this.rows.reset(this.shown.length, headings);
    this.resizes.disconnect();
    this.resizes.observe(this.rows.head.querySelector(".name"));
    if (hadFocus) this.rows.head.querySelector("[aria-sort] button")?.focus();
    const all = counted(this.items.length, this.noun) + this.scope;
    const count = this.shown.length;
    this.status.textContent = count < this.items.length ? `${whole(count)} of ${all}` : all;
    this.empty.hidden = count > 0;
    this.empty.textContent = this.items.length ? `No ${this.noun} fits the search.` : this.absence;
  }

  fitNames(heading) {
    const room = Math.floor((heading.offsetWidth - NAME_PADDING) / CHARACTER_WIDTH);
    if (room === this.room) return;
    this.room = room;
    this.rows.redraw();
  }

  heading(column, sign) {
    const ascending = sign ? sign < 0 : column.ascending;
    const onclick = () => route.adjust({ sort: (ascending ? "" : "-") + column.id });
    const title = column.hint ?? "";
    const label = el(column.value ? "button" : "span", column.value && { onclick }, column.title);
    const order = sign && { ariaSort: sign > 0 ? "ascending" : "descending" };
    return el(`.${column.id}`, { title }, order, label);
  }

  row(index) {
    const item = this.shown[index];
    const cells = this.columns.map((column) => el(`.${column.id}`, column.cell(item, this.room)));
    const row = el("", { title: item.name, onclick: () => this.open(index) }, cells);
    if (this.rowClass) row.classList.add(this.rowClass(item));
    return row;
  }

  open(index) {
    const item = this.shown[index];
    route.go({ fn: item.key, part: "", at: "", ...item.link });
    this.focus();
  }

  focus() {
    (route.state.fn && this.pane.rows.count ? this.pane : this).rows.focus();
  }

  // Enter or the down arrow in the search box.
  leaveSearch(key) {
    this.rows.focus();
    this.rows.select(0);
    if (key === "Enter" && this.shown.length) this.open(0);
  }

  keys() {
    return route.state.fn ? this.pane.keys() : {};
  }
}

const nameColumn = {
  id: "name",
  title: "Function",
  ascending: true,
  value: (item) => item.name.toLowerCase(),
  cell: fittedName,
};

const binaryColumn = (nameOf, cell = nameOf) => ({
  id: "binary", title: "Binary", ascending: true, value: nameOf, cell,
});

// A figure for the strip above a table.
const figure = (value, label) => el(".figure", el("b", value), el("span", label));
