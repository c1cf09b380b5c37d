// The counts of a part of the recording: some intervals of time, and perhaps one lane of threads.
//
// Every count in the page is an array with an item for each event. A selection is added to each of
// those under a key of its own, which the views then take as they would an event's number.

class Selection {
  constructor(profile) {
    this.profile = profile;
    this.arrays = []; // those that have the key
  }

  // Returns the key. `range` is [first, end) in intervals, and it or `lane` may be null.
  choose(event, range, lane) {
    const key = `${event}/${range}/${lane}`;
    if (key === this.key) return key;
    for (const array of this.arrays.splice(0)) delete array[this.key];
    this.key = key;
    const about = this.profile.events[event];
    const name = `${about.name} in the selection`;
    this.set(this.profile.events, { ...about, name, isSelection: true });
    this.sumCells(event, range, lane);
    this.sumFunctions();
    this.sumCalls();
    this.sumInlined();
    this.sumLoops();
    return key;
  }

  set(array, value) {
    array[this.key] = value;
    this.arrays.push(array);
  }

  setCounts(item, samples, period) {
    this.set(item.samples, samples);
    this.set(item.period, period);
  }

  sumCells(event, range, lane) {
    const { timeline, stacks } = this.profile;
    const { cells, locations } = timeline;
    this.samples = new Float64Array(locations.fn.length);
    this.periods = new Float64Array(locations.fn.length);
    const paths = new Float64Array(stacks?.kept.length ?? 1);
    cells.interval.forEach((interval, n) => {
      if (cells.event[n] !== event || (lane !== null && cells.lane[n] !== lane)) return;
      if (range && (interval < range[0] || interval >= range[1])) return;
      this.samples[cells.location[n]] += cells.samples[n];
      this.periods[cells.location[n]] += cells.period[n];
      paths[cells.path[n]] += cells.period[n];
    });
    if (stacks) this.set(stacks.periods, paths);
  }

  sumFunctions() {
    const { profile, key } = this;
    const { locations } = profile.timeline;
    for (const item of [profile, ...profile.binaries, ...profile.functions]) {
      this.setCounts(item, 0, 0);
    }
    const hits = profile.functions.map(() => new Map());
    locations.fn.forEach((number, location) => {
      const [samples, period] = [this.samples[location], this.periods[location]];
      if (!samples) return;
      const fn = profile.functions[number];
      for (const item of [fn, profile.binaries[fn.binary], profile]) {
        item.samples[key] += samples;
        item.period[key] += period;
      }
      const row = locations.row[location];
      const before = hits[number].get(row) ?? [row, 0, 0];
      hits[number].set(row, [row, before[1] + samples, before[2] + period]);
    });
    profile.functions.forEach((fn, number) => {
      this.set(fn.listing.hits, [...hits[number].values()].sort((a, b) => a[0] - b[0]));
    });
  }

  // A stack that has a function twice counts once.
  sumCalls() {
    const { profile } = this;
    if (!profile.stacks) return;
    const tree = FlameTree.of(profile, this.key);
    const totals = new Float64Array(tree.items.length);
    const coveredUntil = new Int32Array(tree.items.length);
    for (let node = 1; node < tree.size; node++) {
      if (node < coveredUntil[tree.fn[node]]) continue;
      totals[tree.fn[node]] += tree.total[node];
      coveredUntil[tree.fn[node]] = tree.end[node];
    }
    profile.functions.forEach((fn, number) => this.set(fn.inclusive, totals[number]));
  }

  sumInlined() {
    const sumAt = (locations, counts) => locations.reduce((sum, n) => sum + counts[n], 0);
    for (const group of this.profile.inlined) {
      const all = group.hosts.flatMap(([, , , locations]) => locations);
      this.setCounts(group, sumAt(all, this.samples), sumAt(all, this.periods));
      for (const [, , period, locations] of group.hosts) {
        this.set(period, sumAt(locations, this.periods));
      }
    }
  }

  sumLoops() {
    const { functions, loops, loopBlocks } = this.profile;
    const running = {};
    for (const loop of loops) {
      const hits = functions[loop.function].listing.hits[this.key];
      const sums = (running[loop.function] ??= runningLoopSums(loopBlocks[loop.function], hits));
      const over = (spans, figure) =>
        spans.reduce((sum, [first, last]) => sum + figure[last + 1] - figure[first], 0);
      const own = loop.members.map((number) => [number, number]);
      this.setCounts(loop, over(own, sums.samples), over(own, sums.periods));
      this.set(loop.inclusive, over(loop.spans, sums.periods));
    }
  }
}

// Item n has what the machine loops before the nth have in their own blocks.
function runningLoopSums(loopBlocks, hits) {
  const byRow = new Map(hits.map((hit) => [hit[0], hit]));
  const sums = { samples: [0], periods: [0] };
  let [samples, periods] = [0, 0];
  for (const blocks of loopBlocks) {
    for (const [start, end] of blocks) {
      for (let row = start; row < end; row++) {
        samples += byRow.get(row)?.[1] ?? 0;
        periods += byRow.get(row)?.[2] ?? 0;
      }
    }
    sums.samples.push(samples);
    sums.periods.push(periods);
  }
  return sums;
}
