// One function of a diff: a changed loop or all its code, side by side as Python aligned them.

const NO_LISTING =
  "The page has listings for hot functions and, as far as there is room, for real changes. " +
  "`cperf diff --function NAME` shows any other.";
const WHOLE_FUNCTION = "all";

function readSide({ texts, addresses, costs, blocks, headings, places }) {
  const known = readAddresses(addresses);
  const starts = new Map(places.map(([index, ...place]) => [index, place]));
  let [next, place] = [0, undefined];
  return {
    texts,
    addresses: texts.map((text) => (text === null ? "" : known[next++])),
    costs: new Map(costs),
    blocks: new Map(blocks),
    headings: new Map(headings),
    starts,
    places: texts.map((_, index) => (place = starts.get(index) ?? place)),
  };
}

// Samples skid, so a change is that of a stretch between rows at which both builds start a block.
// It is put on the row that has most of it. With a direction of 1 or -1, only such changes count.
function changesByRow([base, fresh], direction) {
  const stretches = [];
  base.texts.forEach((_, index) => {
    if (!index || (base.blocks.has(index) && fresh.blocks.has(index))) stretches.push([]);
    const change = (fresh.costs.get(index) ?? 0) - (base.costs.get(index) ?? 0);
    if (change) stretches.at(-1).push([index, change]);
  });
  const changes = new Map();
  for (const rows of stretches) {
    const sum = rows.reduce((total, [, change]) => total + change, 0);
    if (!sum || sum * direction < 0) continue;
    const [index] = rows.reduce((a, b) => (b[1] * sum > a[1] * sum ? b : a));
    changes.set(index, sum);
  }
  return changes;
}

const factItems = (facts) => facts.length && el("ul", facts.map((fact) => el("li", fact)));

const excerpt = ([caption, lines]) =>
  el(
    ".excerpt",
    el(".caption", caption),
    lines.map(([number, text]) => el("", el("span.place", String(number)), text)),
  );

class DiffPane extends CodePane {
  constructor(diff) {
    super();
    this.diff = diff;
    this.arrows = ["0px", "calc(50% + 11px)"].map((left) => {
      const arrows = new Arrows();
      this.rows.body.append(styled(arrows.node, { "--side": left }));
      return arrows;
    });
    this.why = el(".part.why");
    this.note.after(this.why);
    const onchange = () => route.go({ part: this.parts.value, at: "" });
    this.parts = el("select", { onchange, ariaLabel: "Loop" });
    this.tools.prepend(this.parts);
    this.next.firstChild.textContent = "Next change ";
    this.map.title = "Where the cost changed";
  }

  amount(period) {
    return amount(period, this.diff.events[this.event]);
  }

  show(item, event) {
    this.why.hidden = !item;
    super.show(item, event);
  }

  load() {
    const { item } = this;
    const loops = item.loops ?? [];
    const { part } = route.state;
    const loop = part === WHOLE_FUNCTION ? undefined : (loops[part - 1] ?? loops[0]);
    this.about.append(
      verdictBadge(item),
      el("b", item.text),
      item.intervalText && el("span", `95% interval ${item.intervalText}`),
      el("span", `${this.amount(item.base)} → ${this.amount(item.new)} a run`),
      el("span", item.binary),
    );
    this.parts.hidden = !loops.length;
    this.parts.replaceChildren(
      ...loops.map((each, n) => el("option", { value: n + 1 }, each.title)),
      el("option", { value: WHOLE_FUNCTION }, "the whole function"),
    );
    this.parts.selectedIndex = loop ? loops.indexOf(loop) : loops.length;
    this.explain(loops, loop);
    if (item.listing) this.list((loop ?? item).listing, loop ?? item);
    else this.note.append(...prose(NO_LISTING));
  }

  explain(loops, shown) {
    const headline = (loop, n) =>
      loop === shown
        ? el("b", loop.headline)
        : routeLink("a", { part: String(n + 1), at: "" }, loop.headline);
    const findings = [
      ...this.item.facts.map((fact) => el("p", fact)),
      ...loops.map((loop, n) => el("", headline(loop, n), loop === shown && factItems(loop.facts))),
      ...(this.item.callers ?? []).map((caller) => el("p", caller)),
    ];
    this.why.replaceChildren(...(shown?.source ?? []).map(excerpt));
    if (findings.length) this.why.prepend(el(".findings", findings));
  }

  list(listing, change) {
    this.listing = listing;
    this.sides = listing.sides.map(readSide);
    const direction = isNoise(change) ? 0 : Math.sign(change.new - change.base);
    this.changes = changesByRow(this.sides, direction);
    this.heat = new Map([...this.changes].map(([index, sum]) => [index, Math.abs(sum)]));
    this.peak = largest(this.sides.flatMap((side) => [...side.costs.values()]));
    this.arrows.forEach((arrows, n) => arrows.reset(listing.sides[n].arrows));
    const gutter = largest(this.arrows.map((arrows) => arrows.width));
    for (const arrows of this.arrows) arrows.width = gutter;
    const longest = (texts) => largest(texts.map((text) => text.length));
    const place = longest(listing.sides.flatMap((side) => side.places.map(([, name]) => name)));
    styled(this.node, {
      "--digits": Math.max(7, longest(this.sides.flatMap((side) => side.addresses))),
      "--gutter": `${gutter}px`,
      "--place": `${place && clamp(place, 4, 20) * 7.3 + 12}px`,
    });
    const hint = "The cost of a basic block. Trust it over an instruction's: samples skid.";
    const headings = (title) =>
      el(
        ".side",
        el(".block", { title: hint }, "Block"),
        el(".share", "Cost"),
        el(".address", "Address"),
        el(".gutter"),
        el(".text", title),
        place && el(".place", "Line"),
      );
    this.rows.reset(listing.same.length, [headings("Base"), el(".mark"), headings("New")]);
  }

  // [sign, class, words]
  kindOf(index) {
    const [base, fresh] = this.sides.map((side) => side.texts[index] !== null);
    if (this.listing.same[index]) return ["", "same", "The same in both"];
    if (base && fresh) return ["~", "changed", "Changed"];
    return base ? ["−", "removed", "Only in base"] : ["+", "added", "Only in new"];
  }

  row(index) {
    const [sign, kind] = this.kindOf(index);
    const [base, fresh] = this.sides.map((side) => this.half(side, index));
    return el(`.${kind}`, base, el(".mark", sign), fresh);
  }

  half({ texts, addresses, costs, blocks, headings, starts }, index) {
    if (texts[index] === null) return el(".side.absent");
    const [cost, block] = [costs.get(index), blocks.get(index)];
    const [place, text] = starts.get(index) ?? [];
    return el(
      blocks.has(index) ? ".side.starts" : ".side",
      el(".block", block && this.amount(block)),
      el(".share", cost && bar(cost / this.peak, this.amount(cost))),
      el(".address", addresses[index]),
      el(".gutter"),
      instructionCell(texts[index]),
      headings.has(index) && el(".clone", headings.get(index)),
      el(".place", place && { title: `${place}\n${text}` }, place),
    );
  }

  showStatus(index) {
    const [base, fresh] = this.sides.map((side) => this.amount(side.costs.get(index)));
    const rank = this.spots.indexOf(index) + 1;
    const change = signedAmount(this.changes.get(index), this.diff.events[this.event]);
    const side = this.sides.findLast((each) => each.texts[index] !== null);
    const [place, text] = side.places[index] ?? [];
    const parts = [
      rank && el("b", `Change ${whole(rank)} of ${whole(this.spots.length)}: ${change} near here`),
      el("span", this.kindOf(index)[2]),
      el("span", `${base} → ${fresh} a run`),
      text && el("span", place),
      text && el("code", text),
    ];
    this.status.replaceChildren(...parts.filter(Boolean));
  }

  onWindow(first, end) {
    super.onWindow();
    for (const arrows of this.arrows) arrows.draw(first, end, this.rows.cursor);
  }

  follow(index) {
    const target = this.arrows.findLast((each) => each.jumps.has(index))?.jumps.get(index);
    if (target !== undefined) route.go({ at: this.placeOf(target) });
  }

  placeOf(index) {
    return String(index + 1);
  }

  indexOf(place) {
    return /^\d+$/.test(place) && place <= this.rows.count ? place - 1 : -1;
  }
}
