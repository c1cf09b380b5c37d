// One function of a profile: heat, jump arrows, calls and source lines.

class ListingPane extends FunctionPane {
  constructor(profile) {
    super(profile);
    this.arrows = new Arrows();
    this.rows.body.append(this.arrows.node);
    this.wantsSource = true;
    const onclick = () => this.toggleSource();
    this.sourceButton = el("button", { onclick }, "Lines ", el("kbd", "s"));
    this.tools.prepend(this.sourceButton);
  }

  load() {
    super.load();
    const { listing } = this.item;
    const hits = listing.hits[this.event];
    this.arrows.reset(listing.arrows ?? []);
    this.calls = new Map(listing.calls?.map(([index, ...callee]) => [index, callee]));
    this.samples = new Map(hits.map(([index, samples]) => [index, samples]));
    this.heat = new Map(hits.map(([index, , period]) => [index, period]));
    this.peak = largest([...this.heat.values()]);
    this.showSource();
    const legend = this.arrows.jumps.size && el("span.legend", "jump back (loop)");
    const digits = Math.max(7, this.addresses.at(-1)?.length ?? 0);
    styled(this.node, { "--gutter": `${this.arrows.width}px`, "--digits": digits });
    this.node.classList.toggle("with-executions", Boolean(listing.executions));
    const hint = `In the branch stacks of ${branchScope(this.profile, this.event)}`;
    this.note.append(...prose(listing.note ?? ""));
    this.rows.reset(this.addresses.length, [
      el(".share", { title: "Share of this function" }, "Share"),
      el(".executions", { title: hint }, "Executions"),
      el(".taken", { title: hint }, "Taken"),
      el(".address", "Address"),
      el(".gutter"),
      el(".text", listing.texts && "Instruction", legend),
      el(".source", "Source"),
    ]);
  }

  row(index) {
    const cost = this.heat.get(index);
    const heat = shareOf(cost ?? 0, this.peak);
    const { texts, executions, taken } = this.item.listing;
    const text = texts?.[index];
    const target = this.target(index);
    const link = target && ((label) => routeLink("a", target, { tabIndex: -1 }, label));
    const startsPart = this.isInPart(index) && !this.isInPart(index - 1);
    const isNew = startsPart || this.frames[index] !== this.frames[index - 1];
    const frame = isNew && this.frames[index];
    const row = el(
      this.isInPart(index) ? "" : ".outside",
      el(".share", cost !== undefined && bar(heat, this.shareText(cost))),
      el(".executions", executions && whole(executions[index])),
      el(".taken", taken?.[index]),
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
    if (this.arrows.jumps.has(index)) {
      return { fn: this.item.key, at: this.addresses[this.arrows.jumps.get(index)] };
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
    const ran = this.item.listing.executions?.[index];
    const scope = branchScope(this.profile, this.event);
    const seen = ran && el("span", `${counted(ran, "execution")} seen in ${scope}`);
    return [el("span", cost || "No samples"), seen, ...source];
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

  onWindow(first, end) {
    super.onWindow();
    this.arrows.draw(first, end, this.rows.cursor);
  }
}

// Counts from branch stacks don't follow a selection on the timeline.
const branchScope = (profile, event) =>
  profile.events[event].isSelection ? "the whole recording, not the selection" : "the recording";

// With its text at hand, a line's inline chain is left to the tooltip and the footer.
function sourceParts(frame) {
  const [place, text] = [describeFrame(frame), lineText(frame)];
  const shown = text ? fileAndLine(frame) : place;
  return [{ title: `${place}\n${text}` }, el("span.place", shown), text];
}
