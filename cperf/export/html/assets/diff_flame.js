// A diff's flame graph: one build's widths, coloured by how each frame's cost changed.

// A frame gets the colour of the last of these ratios that its change reaches.
const SHADES = [1, 1.25, 2];

class DiffFlameView extends FlameView {
  constructor(diff) {
    super(diff);
    this.sides = ["base", "new"].map((side, n) =>
      el("button", { onclick: () => this.choose(n) }, `Widths of ${side}`),
    );
    this.reset.before(el(".choice", { title: "Switch with b" }, this.sides));
  }

  get side() {
    return route.state.show === "base" ? 0 : 1;
  }

  choose(side) {
    route.go({ show: side ? "" : "base" });
  }

  // The stacks' periods are by event, and then by side.
  weighed(event) {
    const { stacks } = this.profile;
    const tree = this.tree ?? new FlameTree(stacks.steps, stacks);
    this.totals = [];
    for (const side of [1 - this.side, this.side]) {
      tree.weigh(2 * event + side);
      this.totals[side] = tree.total;
    }
    this.sides.forEach((button, n) => (button.ariaPressed = n === this.side));
    return tree;
  }

  legendOf() {
    const swatch = (name, label) => styled(el("span.swatch", label), { "--color": `var(${name})` });
    return [
      swatch("--less-2", "half or less"),
      swatch("--less-0", "a little less"),
      swatch("--plain-frame", "about the same"),
      swatch("--more-0", "a little more"),
      swatch("--more-2", "twice or more"),
    ];
  }

  binaryName(item) {
    return item.binary ?? "";
  }

  // Whether a frame's change is over three errors of sampling, with the whole run's own doubt.
  isBeyondNoise(node) {
    const { quanta, doubt } = this.profile.stacks.noise[this.event];
    const [base, fresh] = this.totals.map((total) => total[node]);
    const variance = Math.max(base, fresh) * (quanta[0] + quanta[1]);
    return Math.abs(fresh - base) > Math.hypot(3 * Math.sqrt(variance), doubt * base);
  }

  palette() {
    const colors = (name) => SHADES.map((_, n) => themeColor(`--${name}-${n}`));
    const [less, more] = ["less", "more"].map(colors);
    return (node) => {
      if (!this.isBeyondNoise(node)) return null;
      const [base, fresh] = this.totals.map((total) => total[node]);
      const ratio = Math.max(base, fresh) / Math.min(base, fresh);
      return (fresh > base ? more : less)[SHADES.findLastIndex((least) => ratio >= least)];
    };
  }

  figures(node) {
    const event = this.profile.events[this.event];
    const [base, fresh] = this.totals.map((total) => total[node]);
    const costs = `${amount(base, event)} → ${amount(fresh, event)} a run, with callees`;
    const doubt = this.isBeyondNoise(node) ? "" : ", within the noise";
    return [signedAmount(fresh - base, event) + doubt, costs];
  }

  describe(node) {
    const item = this.tree.itemOf(node);
    if (item.binary === null) return super.describe(node);
    const name = item.key ? routeLink("a", this.linkTo(node), shortName(item)) : shortName(item);
    return [el("span", name), el("span", item.binary)];
  }

  linkTo(node) {
    return { view: "", part: "", at: "", fn: this.tree.itemOf(node).key };
  }

  open(node) {
    if (this.tree.itemOf(node).key) super.open(node);
  }

  keys() {
    return { ...super.keys(), b: () => this.choose(1 - this.side) };
  }
}
