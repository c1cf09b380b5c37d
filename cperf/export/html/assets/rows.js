// A scrolling list with a cursor, which has elements only for the rows in sight.

const SPARE_ROWS = 12;

class Rows {
  static made = 0;

  // render(index) makes a row. onWindow(first, end) is told which rows have elements.
  constructor({ label, height, render, onSelect, onOpen, onWindow }) {
    Object.assign(this, { height, render, onSelect, onOpen, onWindow });
    this.id = `rows${Rows.made++}`;
    this.count = 0;
    this.cursor = -1;
    this.shown = new Map();
    this.head = el(".head", { role: "row" });
    this.body = el(".body", { role: "rowgroup" });
    this.node = el(".rows", { tabIndex: 0, role: "grid", ariaLabel: label }, this.head, this.body);
    styled(this.node, { "--row": `${height}px` });
    this.node.onscroll = () => this.update();
    this.node.onkeydown = (press) => this.onKey(press);
    new ResizeObserver(() => this.update()).observe(this.node);
  }

  reset(count, headings) {
    this.count = count;
    this.cursor = -1;
    this.node.scrollTop = 0;
    this.node.ariaRowCount = count + 1;
    this.body.style.height = `${count * this.height}px`;
    for (const heading of headings) heading.role = "columnheader";
    this.head.replaceChildren(...headings);
    this.redraw();
  }

  redraw() {
    for (const row of this.shown.values()) row.remove();
    this.shown.clear();
    this.update();
  }

  get room() {
    return this.node.clientHeight - this.head.offsetHeight;
  }

  update() {
    const top = this.node.scrollTop;
    const first = Math.max(0, Math.floor(top / this.height) - SPARE_ROWS);
    const end = Math.min(this.count, Math.ceil((top + this.room) / this.height) + SPARE_ROWS);
    for (const [index, row] of this.shown) {
      if (index >= first && index < end) continue;
      row.remove();
      this.shown.delete(index);
    }
    // The document keeps the rows' order, for screen readers and for copying.
    let next = null;
    for (let index = end - 1; index >= first; index--) {
      next = this.shown.get(index) ?? this.body.insertBefore(this.make(index), next);
      this.shown.set(index, next);
      const isSelected = String(index === this.cursor);
      if (next.ariaSelected !== isSelected) next.ariaSelected = isSelected;
    }
    this.node.setAttribute("aria-activedescendant", `${this.id}-${this.cursor}`);
    this.onWindow?.(first, end);
  }

  make(index) {
    const row = this.render(index);
    Object.assign(row, { id: `${this.id}-${index}`, role: "row", ariaRowIndex: index + 2 });
    row.classList.add("row");
    row.style.top = `${index * this.height}px`;
    for (const cell of row.children) cell.role = "gridcell";
    // In the capture phase, so that the row is noted before a link in it is followed.
    row.addEventListener("click", () => this.select(index), true);
    return row;
  }

  // Moves the cursor. A row that is out of sight comes to the edge, or to the middle.
  place(index, toMiddle = false) {
    this.cursor = index;
    const { node, height, room } = this;
    const top = index * height;
    const nearest = clamp(node.scrollTop, top + height - room, top);
    if (index >= 0 && nearest !== node.scrollTop) {
      node.scrollTop = toMiddle ? top - Math.floor(room / height / 2) * height : nearest;
    }
    this.update();
  }

  select(index, toMiddle = false) {
    if (!this.count) return;
    this.place(clamp(index, 0, this.count - 1), toMiddle);
    this.onSelect?.(this.cursor);
  }

  focus() {
    this.node.focus({ preventScroll: true });
  }

  onKey(press) {
    if (press.target !== this.node || hasModifier(press)) return;
    const page = Math.floor(this.room / this.height) - 1;
    const step = {
      ArrowDown: 1, j: 1, ArrowUp: -1, k: -1,
      PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity,
    }[press.key];
    if (step) this.select(this.cursor + step);
    else if (press.key === "Enter" && this.count) this.onOpen?.(Math.max(this.cursor, 0));
    else return;
    press.preventDefault();
  }
}

const hasModifier = (press) => press.ctrlKey || press.metaKey || press.altKey;
