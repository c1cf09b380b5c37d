// One function of a profile: heat, jump arrows, calls and source lines.

const LANE_WIDTH = 8;
const TIP_WIDTH = 14;
const ARROW_KINDS = ["forward", "back", "current"];

function svg(tag, className) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  node.classList.add(className);
  return node;
}

class ListingPane extends FunctionPane {
  constructor(profile) {
    super(profile);
    this.arrows = [];
    this.paths = Object.fromEntries(ARROW_KINDS.map((kind) => [kind, svg("path", kind)]));
    this.drawing = svg("svg", "arrows");
    this.drawing.ariaHidden = true;
    this.drawing.append(...Object.values(this.paths));
    this.rows.body.append(this.drawing);
    this.wantsSource = true;
    const onclick = () => this.toggleSource();
    this.sourceButton = el("button", { onclick }, "Lines ", el("kbd", "s"));
    this.tools.prepend(this.sourceButton);
  }

  load() {
    super.load();
    const { listing } = this.item;
    const hits = listing.hits[this.event];
    this.arrows = listing.arrows ?? [];
    this.jumps = new Map(this.arrows.map(([source, target]) => [source, target]));
    this.calls = new Map(listing.calls?.map(([index, ...callee]) => [index, callee]));
    this.samples = new Map(hits.map(([index, samples]) => [index, samples]));
    this.heat = new Map(hits.map(([index, , period]) => [index, period]));
    this.peak = largest([...this.heat.values()]);
    this.showSource();
    const lanes = largest(this.arrows.map(([, , lane]) => (lane ?? 0) + 1));
    this.gutter = TIP_WIDTH + lanes * LANE_WIDTH;
    const digits = Math.max(7, this.addresses.at(-1)?.length ?? 0);
    styled(this.node, { "--gutter": `${this.gutter}px`, "--digits": digits });
    this.note.append(...prose(listing.note ?? ""));
    this.rows.reset(this.addresses.length, [
      el(".share", { title: "Share of this function" }, "Share"),
      el(".address", "Address"),
      el(".gutter"),
      el(".text", listing.texts && "Instruction", lanes && el("span.legend", "jump back (loop)")),
      el(".source", "Source"),
    ]);
  }

  row(index) {
    const cost = this.heat.get(index);
    const heat = shareOf(cost ?? 0, this.peak);
    const text = this.item.listing.texts?.[index];
    const target = this.target(index);
    const link = target && ((label) => routeLink("a", target, { tabIndex: -1 }, label));
    const startsPart = this.isInPart(index) && !this.isInPart(index - 1);
    const isNew = startsPart || this.frames[index] !== this.frames[index - 1];
    const frame = isNew && this.frames[index];
    const row = el(
      this.isInPart(index) ? "" : ".outside",
      el(".share", cost !== undefined && bar(heat, this.shareText(cost))),
      el(".address", this.addresses[index]),
      el(".gutter"),
      text ? instructionCell(text, link) : el(".text"),
      el(".source", frame && sourceParts(frame)),
    );
    return cost ? styled(row, { "--heat": heat }) : row;
  }

  isInPart(index) {
    return this.members?.[index] ?? true;
  }

  // Where a jump or a call leads, if that is on the page.
  target(index) {
    if (this.jumps.has(index)) {
      return { fn: this.item.key, at: this.addresses[this.jumps.get(index)] };
    }
    const [callee, at] = this.calls.get(index) ?? [];
    return callee === undefined ? null : { fn: this.profile.functions[callee].key, part: "", at };
  }

  follow(index) {
    const target = this.target(index);
    if (target) route.go(target);
  }

  describe(index) {
    const samples = this.samples.get(index);
    const share = this.shareText(this.heat.get(index));
    const cost = samples && `${counted(samples, "sample")}, ${share}`;
    const frame = this.frames[index];
    const source = frame ? [el("span", describeFrame(frame)), el("code", lineText(frame))] : [];
    return [el("span", cost || "No samples"), ...source];
  }

  placeOf(index) {
    return this.addresses[index];
  }

  indexOf(address) {
    return this.addresses.indexOf(address);
  }

  otherPlace(index) {
    return this.frames[index] ? linePlace(this.frames[index]) : "";
  }

  toggleSource() {
    this.wantsSource = !this.wantsSource;
    this.showSource();
  }

  showSource() {
    this.sourceButton.hidden = !this.hasSource;
    this.sourceButton.ariaPressed = this.wantsSource;
    this.node.classList.toggle("with-source", this.hasSource && this.wantsSource);
  }

  keys() {
    return { ...super.keys(), s: () => this.toggleSource() };
  }

  // Draws the arrows that cross these rows, in the lanes that Python chose.
  onWindow(first, end) {
    super.onWindow();
    const { cursor } = this.rows;
    const y = (index) => (clamp(index, first - 1, end) - first + 0.5) * LINE_HEIGHT;
    const right = this.gutter - 3;
    const shapes = Object.fromEntries(ARROW_KINDS.map((kind) => [kind, new Set()]));
    for (const [source, target, lane] of this.arrows) {
      if (Math.max(source, target) < first || Math.min(source, target) >= end) continue;
      const way = target > source ? 1 : -1;
      const [from, to] = [y(source), y(target)];
      const x = this.gutter - TIP_WIDTH - (lane ?? 0) * LANE_WIDTH - 0.5;
      // One that found no lane is a stub that points up or down.
      const bend = 4 * way;
      const line =
        lane === null
          ? `h-6v${2 * bend}m-3 ${-bend}l3 ${bend}l3 ${-bend}`
          : `H${x + 4}q-4 0 -4 ${bend}V${to - bend}q0 ${bend} 4 ${bend}H${right}`;
      const isCurrent = source === cursor || target === cursor;
      const kind = isCurrent ? "current" : way < 0 ? "back" : "forward";
      shapes[kind].add(`M${right} ${from}${line}M${right - 4} ${to - 3}l4 3l-4 3`);
    }
    for (const kind of ARROW_KINDS) this.paths[kind].setAttribute("d", [...shapes[kind]].join(""));
    styled(this.drawing, {
      top: `${first * LINE_HEIGHT}px`,
      height: `${Math.max(0, end - first) * LINE_HEIGHT}px`,
    });
  }
}

// With its text at hand, a line's inline chain is left to the tooltip and the footer.
function sourceParts(frame) {
  const [place, text] = [describeFrame(frame), lineText(frame)];
  const shown = text ? fileAndLine(frame) : place;
  return [{ title: `${place}\n${text}` }, el("span.place", shown), text];
}
