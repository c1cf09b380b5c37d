// The stacks as a tree in flat arrays. Nodes are numbered in preorder; 0 is the root.
// A node's descendants are the nodes after it and before its `end`.

class FlameTree {
  // One for all views of a profile, weighed by the event.
  static of(profile, event) {
    const tree = (profile.tree ??= new FlameTree(profile.functions, profile.stacks));
    if (tree.event !== event) tree.weigh(event);
    return tree;
  }

  constructor(functions, { kept, added, frames, periods, standIns }) {
    // A node's `fn` is an index into these: the functions, the inlined ones, and [truncated].
    this.items = [...functions, ...standIns];
    this.functionCount = functions.length;
    this.periods = periods;
    this.size = frames.length + 1;
    this.fn = new Int32Array(this.size).fill(-1);
    this.fn.set(frames, 1);
    this.parent = new Int32Array(this.size);
    this.depth = new Int32Array(this.size);
    this.end = new Int32Array(this.size);
    const path = [0];
    let next = 1;
    this.leaves = kept.map((shared, stack) => {
      path.length = shared + 1;
      for (let left = added[stack]; left > 0; left--) {
        this.parent[next] = path.at(-1);
        this.depth[next] = path.length;
        path.push(next++);
      }
      return path.at(-1);
    });
    for (let node = this.size - 1; node >= 0; node--) {
      this.end[node] ||= node + 1;
      this.end[this.parent[node]] ||= this.end[node];
    }
  }

  // Sets each node's `total`, and its `start` on a scale that runs up to the root's total.
  weigh(event) {
    const { size, parent } = this;
    this.event = event;
    const total = (this.total = new Float64Array(size));
    const start = (this.start = new Float64Array(size));
    this.leaves.forEach((leaf, stack) => (total[leaf] += this.periods[event][stack]));
    for (let node = size - 1; node > 0; node--) total[parent[node]] += total[node];
    const used = new Float64Array(size);
    for (let node = 1; node < size; node++) {
      start[node] = start[parent[node]] + used[parent[node]];
      used[parent[node]] += total[node];
    }
  }

  itemOf(node) {
    return node ? this.items[this.fn[node]] : { name: "all", binary: null };
  }

  isInlined(node) {
    return this.fn[node] >= this.functionCount && this.itemOf(node).binary !== null;
  }

  // The node itself, or that of the function which it was inlined into.
  hostOf(node) {
    while (this.isInlined(node)) node = this.parent[node];
    return node;
  }

  // The weight of the stacks that have one of these functions, each stack once.
  weightOf(isMatch) {
    let sum = 0;
    for (let node = 1; node < this.size; ) {
      const matches = isMatch[this.fn[node]];
      if (matches) sum += this.total[node];
      node = matches ? this.end[node] : node + 1;
    }
    return sum;
  }
}
