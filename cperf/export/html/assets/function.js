// One function of a profile, as its instructions or as its source.

// Buttons of which one is pressed. `titles` has one for each value of a key in the address.
function choice(label, titles, current, choose) {
  const buttons = Object.entries(titles).map(([value, title]) =>
    el("button", { ariaPressed: value === current, onclick: () => choose(value) }, title),
  );
  return el(".choice", { role: "group", ariaLabel: label, title: label }, buttons);
}

// What the two views share. `part` is the inlined function or the loop that was opened, if any.
// A subclass also has otherPlace(index): where that row is in the other view.
class FunctionPane extends CodePane {
  constructor(profile) {
    super();
    this.profile = profile;
    this.partNote = el(".part");
    this.neighbours = el(".calls");
    this.main.before(this.partNote, this.neighbours);
    this.switch = el("");
    this.tools.append(this.switch);
  }

  load() {
    const { item, part } = this;
    this.addresses = readAddresses(item.listing.addresses);
    const changes = new Map(item.listing.sources);
    let frame;
    this.frames = this.addresses.map((_, index) => {
      if (changes.has(index)) frame = this.profile.sources.frames[changes.get(index)];
      return frame;
    });
    this.hasSource = changes.size > 0;
    this.members = part && this.frames.map(part.memberTest(item));
    this.about.append(...this.facts());
    this.partNote.replaceChildren(...(part?.describe(item) ?? []));
    this.neighbours.replaceChildren(...callLists(this.profile, this.event, item));
    const current = this instanceof SourcePane ? "source" : "";
    const titles = { "": "Instructions", source: "Source" };
    const choose = (value) => value === current || this.switchView();
    this.switch.replaceChildren(choice("View (v)", titles, current, choose));
    this.switch.hidden = !this.hasSource;
  }

  facts() {
    const { item, event, profile } = this;
    const about = profile.events[event];
    const share = percent(shareOf(item.period[event], profile.period[event]));
    const search = { view: "flame", q: `"${item.name}"`, zoom: "" };
    return [
      binaryLabel(profile, item.binary),
      el("span", `${share} of ${about.name}`),
      el("span", amount(item.period[event], about)),
      el("span", counted(item.samples[event], "sample")),
      ...(profile.stacks ? [routeLink("a", search, "Find in flame graph")] : []),
    ];
  }

  shareText(period) {
    return percent(shareOf(period, this.item.period[this.event]));
  }

  switchView() {
    if (!this.item || !this.hasSource) return;
    const show = this instanceof SourcePane ? "" : "source";
    route.go({ show, at: this.otherPlace(this.rows.cursor) });
  }

  keys() {
    return { ...super.keys(), v: () => this.switchView() };
  }
}

// The pane beside a profile's table. It holds the view that the address asks for.
class FunctionViews {
  constructor(profile) {
    this.functions = new Map(profile.functions.map((item) => [item.key, item]));
    this.listing = new ListingPane(profile);
    this.source = new SourcePane(profile);
    this.node = styled(el(""), { display: "contents" });
  }

  show(row, event) {
    const found = this.functions.get(route.state.fn);
    const item = found && (found.samples[event] || found.inclusive[event]) ? found : undefined;
    const hasLines = item?.listing.sources?.length;
    const pane = route.state.show === "source" && hasLines ? this.source : this.listing;
    if (pane !== this.pane) {
      this.pane = Object.assign(pane, { subject: null });
      this.node.replaceChildren(pane.node);
    }
    pane.part = item && row?.memberTest?.(item) ? row : null;
    if (!item) for (const note of [pane.partNote, pane.neighbours]) note.replaceChildren();
    pane.show(item, event);
  }

  get rows() {
    return this.pane.rows;
  }

  keys() {
    return this.pane.keys();
  }
}
