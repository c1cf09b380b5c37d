// What a profile's listing and a diff's share: a heading, rows, a heat map and hot spots.

const LINE_HEIGHT = 20;

// A subclass has load(), which sets `heat` (row to cost) and resets the rows, and also
// row(index), describe(index), placeOf(index) and indexOf(place). It may have isInPart(index).
class CodePane {
  constructor() {
    this.rows = new Rows({
      label: "Listing",
      height: LINE_HEIGHT,
      render: (index) => this.row(index),
      onSelect: (index) => this.onSelect(index),
      onOpen: (index) => this.follow?.(index),
      onWindow: (first, end) => this.onWindow(first, end),
    });
    this.title = el("h2");
    this.about = el("p.about");
    this.note = el("p.note");
    this.status = el("footer", { role: "status" });
    this.canvas = el("canvas");
    this.thumb = el(".thumb");
    this.map = el(".map", { title: "Where the samples are" }, this.canvas, this.thumb);
    this.map.onclick = (click) => this.onMapClick(click);
    this.next = el("button", { onclick: () => this.step(1) }, "Next hot spot ", el("kbd", "n"));
    this.tools = el(".tools", this.next);
    const close = { onclick: () => this.close(), ariaLabel: "Close", title: "Close (Esc)" };
    const header = el("header", el(".titles", this.title, this.about), this.tools);
    header.append(el("button", close, "✕"));
    this.main = el(".code", this.rows.node, this.map);
    this.node = el("section.pane", header, this.note, this.main, this.status);
    this.heat = new Map();
    new ResizeObserver(() => this.drawMap()).observe(this.map);
    addEventListener("themechange", () => this.drawMap());
  }

  show(item, event) {
    const { fn, part, at } = route.state;
    this.node.hidden = !fn;
    const subject = JSON.stringify([fn, part, event]);
    if (fn && subject !== this.subject) {
      Object.assign(this, { item, event, heat: new Map() });
      this.rows.reset(0, []);
      this.main.hidden = false;
      this.title.textContent = item ? shortName(item) : fn;
      this.title.title = item?.name ?? fn;
      for (const node of [this.about, this.note, this.status]) node.replaceChildren();
      if (item) this.load();
      else this.note.append("No function of this name has samples here.");
      this.spots = [...this.heat.keys()]
        .filter((index) => this.isInPart?.(index) ?? true)
        .sort((a, b) => this.heat.get(b) - this.heat.get(a));
      this.next.disabled = !this.spots.length;
      this.main.hidden = this.status.hidden = this.tools.hidden = !this.rows.count;
      this.drawMap();
    }
    this.subject = subject;
    if (!fn || !this.rows.count) return;
    const wanted = at ? this.indexOf(at) : -1;
    const index = wanted >= 0 ? wanted : (this.spots[0] ?? 0);
    if (index !== this.rows.cursor) this.rows.place(index, true);
    this.showStatus(index);
  }

  onSelect(index) {
    route.note({ at: this.placeOf(index) });
    this.showStatus(index);
  }

  showStatus(index) {
    const rank = this.spots.indexOf(index) + 1;
    const spot = rank && el("b", `Hot spot ${whole(rank)} of ${whole(this.spots.length)}`);
    this.status.replaceChildren(...[spot, ...this.describe(index)].filter(Boolean));
  }

  // Hot spots go from the hottest down, and wrap. From any other row, the hottest is next.
  step(direction) {
    const { spots, rows } = this;
    if (!spots.length) return;
    const rank = spots.indexOf(rows.cursor);
    rows.select(spots[rank < 0 ? 0 : (rank + direction + spots.length) % spots.length], true);
    rows.focus();
  }

  close() {
    route.go({ fn: "", part: "", at: "" });
  }

  keys() {
    return { n: () => this.step(1), p: () => this.step(-1), Escape: () => this.close() };
  }

  // The map is never taller than the rows, so in a short listing each mark is beside its row.
  get mapScale() {
    return Math.min(LINE_HEIGHT, this.map.clientHeight / this.rows.count);
  }

  onWindow() {
    const { node, room, count } = this.rows;
    this.thumb.hidden = count * LINE_HEIGHT <= room;
    if (this.thumb.hidden) return;
    const scale = this.mapScale / LINE_HEIGHT;
    styled(this.thumb, { top: `${node.scrollTop * scale}px`, height: `${room * scale}px` });
  }

  drawMap() {
    const { clientWidth: width, clientHeight: height } = this.map;
    const context = freshContext(this.canvas, width, height);
    const peak = largest([...this.heat.values()]);
    const scale = this.mapScale;
    context.fillStyle = themeColor("--hot");
    for (const [index, cost] of this.heat) {
      const length = Math.max(2, width * Math.sqrt(shareOf(cost, peak)));
      context.fillRect(0, Math.floor(index * scale), length, Math.max(2, scale - 1));
    }
  }

  // A click goes to the hottest row within a few pixels, or else to the row under it.
  onMapClick(click) {
    const scale = this.mapScale;
    const index = Math.floor((click.clientY - this.map.getBoundingClientRect().top) / scale);
    this.rows.select(this.spots.find((spot) => Math.abs(spot - index) * scale < 4) ?? index, true);
    this.rows.focus();
  }
}

// An instruction, with its mnemonic set off. link(label) may make its <label> a link.
function instructionCell(text, link) {
  const [, mnemonic, operands, label, rest] = /^(\S*)(.*?)(?:(<.*>)(.*))?$/.exec(text);
  const target = label && (link?.(label) ?? el("span.label", label));
  return el(".text", { title: text }, el("b", mnemonic), operands, target, rest);
}
