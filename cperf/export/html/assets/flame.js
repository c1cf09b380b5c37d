// The flame graph, callers above callees, on a canvas that covers only what is in sight.

const FRAME_HEIGHT = 22;
const NARROWEST_FRAME = 1.5; // pixels; of narrower frames side by side, only some are drawn
const NARROWEST_LABEL = 34;

class FlameView {
  id = "flame";
  title = "Flame graph";

  constructor(profile) {
    this.profile = profile;
    this.canvas = el("canvas");
    this.outline = el(".outline");
    this.sheet = el(".sheet", this.canvas, this.outline);
    const role = { tabIndex: 0, role: "application", ariaLabel: this.title };
    this.scroller = el(".graph", role, this.sheet);
    this.reset = el("button", { onclick: () => this.zoomTo(0) }, "Zoom out ", el("kbd", "Esc"));
    this.matched = el("b.matched", { role: "status" });
    this.legend = el(".legends");
    this.status = el("footer", { role: "status" });
    const strip = el(".summary", this.legend, this.matched, this.reset);
    this.node = el(".view.flame", strip, this.scroller, this.status);
    this.scroller.onscroll = () => this.draw();
    this.canvas.onmousemove = (move) => this.point(this.nodeAt(move) ?? this.cursor);
    // A double click's first click zooms, which may move its frame from under the pointer.
    this.sheet.onclick = (click) => {
      if (click.detail > 1) return;
      this.hit = this.nodeAt(click);
      this.zoomTo(this.hit);
    };
    this.sheet.ondblclick = () => this.open(this.hit);
    new ResizeObserver(() => this.layOut()).observe(this.scroller);
    addEventListener("themechange", () => this.draw());
  }

  show(event) {
    const tree = (this.tree = this.weighed(event));
    if (event !== this.event) this.legend.replaceChildren(...this.legendOf(event));
    this.event = event;
    const zoom = Number(route.state.zoom);
    this.zoom = this.cursor = tree.total[zoom] ? zoom : 0;
    this.reset.disabled = !this.zoom;
    const fits = searchFilter();
    this.isMatch = route.state.q?.trim()
      ? tree.items.map((each) => fits(each.name, this.binaryName(each)))
      : null;
    const share = this.isMatch && percent(shareOf(tree.weightOf(this.isMatch), tree.total[0]));
    this.matched.textContent = share ? `${share} matches` : "";
    this.layOut();
    if (this.levels) this.moveTo(this.zoom);
  }

  weighed(event) {
    return FlameTree.of(this.profile, event);
  }

  legendOf(event) {
    const inStacks = this.profile.functions.filter((fn) => fn.inclusive[event]);
    return binaryLegend(this.profile, event, inStacks.map((fn) => fn.binary));
  }

  binaryName(item) {
    return this.profile.binaries[item.binary]?.name ?? "";
  }

  // Gives a function from a node to its colour, or to null for a plain one.
  palette() {
    const fills = binaryFills();
    return (node) => {
      const { binary } = this.tree.itemOf(node);
      return binary === null ? null : fills[binaryColor(binary)];
    };
  }

  // Makes `levels`: for each depth, the frames to draw, from left to right.
  layOut() {
    const { tree, zoom } = this;
    const width = this.sheet.clientWidth;
    if (!tree || !width) return;
    const scale = shareOf(width, tree.total[zoom]);
    const levels = (this.levels = []);
    for (let node = zoom; node; ) {
      node = tree.parent[node];
      levels[tree.depth[node]] = [{ node, x: 0, width }];
    }
    for (let node = zoom; node < tree.end[zoom]; ) {
      const x = (tree.start[node] - tree.start[zoom]) * scale;
      const own = node === zoom ? width : tree.total[node] * scale;
      const last = levels[tree.depth[node]]?.at(-1);
      const hasRoom = !last || x >= last.x + Math.max(last.width - 0.01, NARROWEST_FRAME);
      const isDrawn = node === zoom || own >= NARROWEST_FRAME || (own > 0 && hasRoom);
      if (isDrawn) (levels[tree.depth[node]] ??= []).push({ node, x, width: own });
      node = isDrawn ? node + 1 : tree.end[node];
    }
    this.sheet.style.height = `${levels.length * FRAME_HEIGHT}px`;
    this.draw();
    this.point(this.frameOf(this.cursor) ? this.cursor : zoom);
  }

  draw() {
    const { scroller, levels, tree } = this;
    if (!levels || !scroller.clientWidth) return;
    const first = Math.floor(scroller.scrollTop / FRAME_HEIGHT);
    const shown = levels.slice(first, first + Math.ceil(scroller.clientHeight / FRAME_HEIGHT) + 1);
    const height = shown.length * FRAME_HEIGHT;
    styled(this.canvas, { top: `${first * FRAME_HEIGHT}px`, height: `${height}px` });
    const context = freshContext(this.canvas, this.sheet.clientWidth, height);
    const fillOf = this.palette();
    const [plain, ink, text] = ["--plain-frame", "--frame-ink", "--text"].map(themeColor);
    const font = `12px ${getComputedStyle(this.node).fontFamily}`;
    context.textBaseline = "middle";
    shown.forEach((level, row) => {
      const y = row * FRAME_HEIGHT;
      for (const { node, x, width } of level) {
        const item = tree.itemOf(node);
        const fill = this.isMatch && !this.isMatch[tree.fn[node]] ? null : fillOf(node);
        const isInlined = tree.isInlined(node);
        context.globalAlpha = first + row < tree.depth[this.zoom] ? 0.55 : isInlined ? 0.75 : 1;
        context.fillStyle = fill ?? plain;
        // An inlined function is drawn joined to the one above it.
        context.fillRect(x, y - isInlined, Math.max(width - 1, 1), FRAME_HEIGHT - !isInlined);
        if (width < NARROWEST_LABEL) continue;
        context.globalAlpha = 1;
        context.fillStyle = fill ? ink : text;
        context.font = isInlined ? `italic ${font}` : font;
        const label = shorten(context, item, width - 10);
        context.fillText(label, x + 5, y + FRAME_HEIGHT / 2);
      }
    });
  }

  frameOf(node) {
    return this.levels[this.tree.depth[node]]?.find((frame) => frame.node === node);
  }

  nodeAt({ clientX, clientY }) {
    const { left, top } = this.sheet.getBoundingClientRect();
    const level = this.levels[Math.floor((clientY - top) / FRAME_HEIGHT)];
    const x = clientX - left;
    return level?.find((f) => x >= f.x && x < f.x + Math.max(f.width, NARROWEST_FRAME))?.node;
  }

  // Puts the cursor on a node, and describes it.
  point(node) {
    const { tree } = this;
    const { x, width } = this.frameOf(node);
    this.cursor = node;
    this.outline.classList.toggle("unseen", !node);
    const top = tree.depth[node] * FRAME_HEIGHT;
    styled(this.outline, { left: `${x}px`, top: `${top}px`, width: `${Math.max(width - 1, 2)}px` });
    const [main, more] = this.figures(node);
    this.canvas.title = `${tree.itemOf(node).name}\n${main}`;
    this.status.replaceChildren(el("b", main), el("span", more), ...this.describe(node));
  }

  figures(node) {
    const { total } = this.tree;
    const event = this.profile.events[this.event];
    const share = percent(shareOf(total[node], total[0]));
    return [`${share} of ${event.name}`, amount(total[node], event)];
  }

  describe(node) {
    const { tree } = this;
    const item = tree.itemOf(node);
    if (!node) return ["Click a frame to zoom, and double-click to open its listing."];
    if (item.binary === null) return ["The outer callers of these stacks are missing."];
    const host = tree.itemOf(tree.hostOf(node));
    return [
      routeLink("a", this.linkTo(node), shortName(item)),
      host === item ? "" : el("span", `inlined into ${briefName(host)}`),
      binaryLabel(this.profile, item.binary),
    ];
  }

  linkTo(node) {
    const { tree } = this;
    const part = tree.isInlined(node) ? tree.itemOf(node).name : "";
    const hasRow = this.profile.inlined.some((row) => row.name === part && row.samples[this.event]);
    const row = hasRow ? { by: "inlined", part } : { by: "", part: "" };
    return { view: "", ...row, fn: tree.itemOf(tree.hostOf(node)).key, at: "" };
  }

  open(node) {
    if (this.tree.itemOf(node).binary !== null) route.go(this.linkTo(node));
  }

  zoomTo(node) {
    if (node !== undefined) route.go({ zoom: node || "" });
  }

  moveTo(node) {
    if (node === undefined) return;
    this.point(node);
    this.outline.scrollIntoView({ block: "nearest" });
  }

  keys() {
    const { tree, cursor } = this;
    const level = this.levels[tree.depth[cursor]];
    const position = level.findIndex((frame) => frame.node === cursor);
    const widestCallee = () =>
      (this.levels[tree.depth[cursor] + 1] ?? [])
        .filter((frame) => tree.parent[frame.node] === cursor)
        .sort((a, b) => b.width - a.width)[0];
    return {
      ArrowLeft: () => this.moveTo(level[position - 1]?.node),
      ArrowRight: () => this.moveTo(level[position + 1]?.node),
      ArrowUp: () => this.moveTo(tree.parent[cursor]),
      ArrowDown: () => this.moveTo(widestCallee()?.node),
      Enter: () => this.zoomTo(cursor),
      o: () => this.open(cursor),
      ...(this.zoom && { Escape: () => this.zoomTo(0) }),
    };
  }

  focus() {
    this.scroller.focus({ preventScroll: true });
  }
}

function shorten(context, item, room) {
  const fits = context.measureText(shortName(item)).width <= room;
  const text = fits ? shortName(item) : briefName(item);
  let width = context.measureText(text).width;
  let shown = text;
  for (let length = text.length; width > room && length > 0; ) {
    length = Math.min(length - 1, Math.floor((length * room) / width));
    shown = `${text.slice(0, length)}…`;
    width = context.measureText(shown).width;
  }
  return shown;
}
