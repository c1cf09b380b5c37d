// The timeline above the views: a lane for each thread. Dragging over it chooses a range of time,
// and a lane's name chooses its threads. The address has the range in seconds, as --time does.

const LANE_HEIGHT = 20;
const LONE_LANE_HEIGHT = 40;
const TICK_SPACING = 110; // pixels, at least

const seconds = (nanoseconds) => String(Math.round(nanoseconds) / 1e9);

class Timeline {
  constructor(profile) {
    Object.assign(this, { profile, ...profile.timeline, selection: new Selection(profile) });
    this.laneHeight = this.lanes.length > 1 ? LANE_HEIGHT : LONE_LANE_HEIGHT;
    this.keys = this.lanes.map((label) => label.join(" "));
    this.names = this.lanes.map(([name, what], n) => {
      const onclick = () => route.go({ thread: n === this.lane ? "" : this.keys[n] });
      const title = `Show only ${name} (${what})`;
      const button = el("button", { onclick, title }, el("span", name), " ", el("i", what));
      return styled(button, { height: `${this.laneHeight}px` });
    });
    this.canvas = el("canvas");
    this.window = el(".window");
    const role = { tabIndex: 0, role: "application", ariaLabel: "Timeline" };
    this.plot = el(".plot", role, this.canvas, this.window);
    this.axis = el(".axis");
    this.status = el("span", { role: "status" });
    const onclick = () => route.go({ time: "", thread: "" });
    this.reset = el("button", { onclick }, "Show all");
    const caption = el(".caption", this.status, this.reset);
    this.node = el("section.timeline", el(".lanes", this.names), this.plot, caption, this.axis);
    this.plot.onpointerdown = (press) => press.button || this.startDrag(press);
    this.plot.onpointermove = (move) => this.hover(move);
    this.plot.onpointerup = (release) => this.endDrag(release);
    this.plot.onpointercancel = () => this.cancelDrag();
    this.plot.onkeydown = (press) => this.onKey(press);
    new ResizeObserver(() => this.draw()).observe(this.plot);
    addEventListener("themechange", () => this.draw());
  }

  // Returns what the views should show: the event's number, or the key of a selection from it.
  show(event) {
    const lane = this.keys.indexOf(route.state.thread);
    this.lane = lane < 0 ? null : lane;
    this.range = this.rangeOf(route.state.time);
    this.names.forEach((name, n) => (name.ariaPressed = n === this.lane));
    const isWhole = !this.range && this.lane === null;
    this.reset.hidden = isWhole;
    if (event !== this.event) this.sumBars(event);
    this.event = event;
    this.mark(this.range);
    this.draw();
    return isWhole ? event : this.selection.choose(event, this.range, this.lane);
  }

  // The intervals that "start,end" touches, or null. Either time may be left out.
  rangeOf(text) {
    const times = (text ?? "").split(",");
    const [start, end] = times.map((each) => Math.round(each * 1e9) / this.step - this.first);
    if (times.length !== 2 || Number.isNaN(start + end)) return null;
    const first = clamp(Math.floor(start), 0, this.count);
    return [first, times[1].trim() ? clamp(Math.ceil(end), first, this.count) : this.count];
  }

  secondsAt(interval) {
    return seconds((this.first + interval) * this.step);
  }

  textOf(range) {
    return range ? range.map((interval) => this.secondsAt(interval)).join(",") : "";
  }

  describe([first, end]) {
    return `${this.secondsAt(first)} to ${this.secondsAt(end)} s`;
  }

  mark(range) {
    this.window.hidden = !range;
    this.status.textContent = range ? this.describe(range) : "Drag to choose a time";
    this.status.className = range ? "chosen" : "";
    if (!range) return;
    const [left, right] = [range[0], this.count - range[1]].map((n) => cssPercent(n / this.count));
    styled(this.window, { left, right });
  }

  // For each lane and interval, the period in each binary's colour.
  sumBars(event) {
    const { cells, locations } = this;
    const blank = () => new Array(BINARY_COLORS).fill(0);
    this.bars = this.lanes.map(() => Array.from({ length: this.count }, blank));
    cells.interval.forEach((interval, n) => {
      if (cells.event[n] !== event || interval < 0) return;
      const { binary } = this.profile.functions[locations.fn[cells.location[n]]];
      this.bars[cells.lane[n]][interval][binaryColor(binary)] += cells.period[n];
    });
    this.totals = this.bars.map((lane) => lane.map((bar) => bar.reduce((a, b) => a + b)));
  }

  // All lanes have one scale.
  draw() {
    const width = this.plot.clientWidth;
    if (!width || !this.bars) return;
    const { laneHeight, count } = this;
    const context = freshContext(this.canvas, width, this.lanes.length * laneHeight);
    const fills = binaryFills();
    const rule = themeColor("--rule");
    const peak = largest(this.totals.flat());
    const edge = (interval) => Math.round((interval * width) / count);
    this.bars.forEach((bars, lane) => {
      const ground = (lane + 1) * laneHeight - 1;
      context.globalAlpha = this.lane === null || this.lane === lane ? 1 : 0.3;
      context.fillStyle = rule;
      context.fillRect(0, ground, width, 1);
      bars.forEach((periods, interval) => {
        const total = this.totals[lane][interval];
        const height = Math.max(shareOf(total, peak) * (laneHeight - 3), 1);
        let y = ground;
        periods.forEach((period, color) => {
          const own = shareOf(period, total) * height;
          context.fillStyle = fills[color];
          context.fillRect(edge(interval), (y -= own), edge(interval + 1) - edge(interval), own);
        });
      });
    });
    this.drawAxis(width);
  }

  drawAxis(width) {
    const [start, span] = [this.first * this.step, this.count * this.step];
    const least = (span * TICK_SPACING) / width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((digit) => digit * power).find((each) => each >= least);
    const ticks = [];
    for (let time = Math.ceil(start / step) * step; time < start + span - least / 2; time += step) {
      const left = cssPercent((time - start) / span);
      ticks.push(styled(el("span", `${seconds(time)} s`), { left }));
    }
    this.axis.replaceChildren(...ticks);
  }

  intervalAt({ clientX }) {
    const { left, width } = this.plot.getBoundingClientRect();
    return clamp(Math.floor(((clientX - left) / width) * this.count), 0, this.count - 1);
  }

  dragged(pointer) {
    const ends = [this.anchor, this.intervalAt(pointer)];
    return [Math.min(...ends), Math.max(...ends) + 1];
  }

  startDrag(press) {
    this.plot.setPointerCapture(press.pointerId);
    this.anchor = this.intervalAt(press);
  }

  hover(move) {
    if (this.anchor !== undefined) return this.mark(this.dragged(move));
    const lane = Math.floor((move.clientY - this.plot.getBoundingClientRect().top) / this.laneHeight);
    const interval = this.intervalAt(move);
    const period = amount(this.totals[lane]?.[interval], this.profile.events[this.event]);
    this.plot.title = `${this.describe([interval, interval + 1])}: ${period}`;
  }

  // A click chooses one interval, or lets go of a range.
  endDrag(release) {
    if (this.anchor === undefined) return;
    const range = this.dragged(release);
    this.anchor = undefined;
    route.go({ time: this.textOf(this.range && range[1] - range[0] === 1 ? null : range) });
  }

  cancelDrag() {
    this.anchor = undefined;
    this.mark(this.range);
  }

  // The arrows move the range, and with Shift its end.
  onKey(press) {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[press.key];
    if (hasModifier(press) || !(way || (press.key === "Escape" && !this.reset.hidden))) return;
    press.preventDefault();
    if (!way) return route.go({ time: "", thread: "" });
    const stride = Math.ceil(this.count / 50);
    const [first, end] = this.range ?? [0, stride];
    const step = this.range ? way * stride : 0;
    const shift = press.shiftKey ? 0 : clamp(step, -first, this.count - end);
    const moved = press.shiftKey ? clamp(end + step, first + 1, this.count) : end + shift;
    route.adjust({ time: this.textOf([first + shift, moved]) });
  }
}
