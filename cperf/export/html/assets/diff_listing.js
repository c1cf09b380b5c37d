// One function of a diff: its two listings side by side, as Python aligned them.

const NO_LISTING =
  "The page has listings for hot functions and, as far as there is room, for real changes. " +
  "`cperf diff --function NAME` shows any other.";

function readSide({ texts, addresses, costs, blocks, headings }) {
  const known = readAddresses(addresses);
  let next = 0;
  return {
    texts,
    addresses: texts.map((text) => (text === null ? "" : known[next++])),
    costs: new Map(costs),
    blocks: new Map(blocks),
    headings: new Map(headings),
  };
}

class DiffPane extends CodePane {
  constructor(diff) {
    super();
    this.diff = diff;
  }

  amount(period) {
    return amount(period, this.diff.events[this.event]);
  }

  load() {
    const { item } = this;
    this.about.append(
      verdictBadge(item),
      el("b", item.text),
      item.intervalText && el("span", `95% interval ${item.intervalText}`),
      el("span", `${this.amount(item.base)} → ${this.amount(item.new)} a run`),
      el("span", item.binary),
    );
    if (!item.listing) return this.note.append(...prose(NO_LISTING));
    this.sides = item.listing.sides.map(readSide);
    for (const [index, cost] of this.sides.flatMap((side) => [...side.costs])) {
      this.heat.set(index, Math.max(cost, this.heat.get(index) ?? 0));
    }
    this.peak = largest([...this.heat.values()]);
    const digits = largest(this.sides.flatMap((side) => side.addresses.map((each) => each.length)));
    styled(this.node, { "--digits": Math.max(7, digits) });
    const hint = "The cost of a basic block. Trust it over an instruction's: samples skid.";
    const headings = (title) =>
      el(
        ".side",
        el(".block", { title: hint }, "Block"),
        el(".share", "Cost"),
        el(".address", "Address"),
        el(".text", title),
      );
    this.rows.reset(item.listing.same.length, [headings("Base"), el(".mark"), headings("New")]);
  }

  // [sign, class, words]
  kindOf(index) {
    const [base, fresh] = this.sides.map((side) => side.texts[index] !== null);
    if (this.item.listing.same[index]) return ["", "same", "The same in both"];
    if (base && fresh) return ["~", "changed", "Changed"];
    return base ? ["−", "removed", "Only in base"] : ["+", "added", "Only in new"];
  }

  row(index) {
    const [sign, kind] = this.kindOf(index);
    const [base, fresh] = this.sides.map((side) => this.half(side, index));
    return el(`.${kind}`, base, el(".mark", sign), fresh);
  }

  half({ texts, addresses, costs, blocks, headings }, index) {
    if (texts[index] === null) return el(".side.absent");
    const [cost, block] = [costs.get(index), blocks.get(index)];
    return el(
      blocks.has(index) ? ".side.starts" : ".side",
      el(".block", block && this.amount(block)),
      el(".share", cost && bar(cost / this.peak, this.amount(cost))),
      el(".address", addresses[index]),
      instructionCell(texts[index]),
      headings.has(index) && el(".clone", headings.get(index)),
    );
  }

  describe(index) {
    const [base, fresh] = this.sides.map((side) => this.amount(side.costs.get(index)));
    return [el("span", this.kindOf(index)[2]), el("span", `${base} → ${fresh} a run`)];
  }

  placeOf(index) {
    return String(index + 1);
  }

  indexOf(place) {
    return /^\d+$/.test(place) && place <= this.rows.count ? place - 1 : -1;
  }
}
