// The arrows of a listing's jumps, in the lanes that Python chose.

const LANE_WIDTH = 8;
const TIP_WIDTH = 14;
const ARROW_KINDS = ["forward", "back", "current"];

function svg(tag, className) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  node.classList.add(className);
  return node;
}

class Arrows {
  constructor() {
    this.paths = Object.fromEntries(ARROW_KINDS.map((kind) => [kind, svg("path", kind)]));
    this.node = svg("svg", "arrows");
    this.node.ariaHidden = true;
    this.node.append(...Object.values(this.paths));
    this.reset([]);
  }

  // Each is [source, target, lane]. `width` is then what they need.
  reset(arrows) {
    this.arrows = arrows;
    this.jumps = new Map(arrows.map(([source, target]) => [source, target]));
    this.width = TIP_WIDTH + LANE_WIDTH * largest(arrows.map(([, , lane]) => (lane ?? 0) + 1));
  }

  // Draws those that cross these rows.
  draw(first, end, cursor) {
    const y = (index) => (clamp(index, first - 1, end) - first + 0.5) * LINE_HEIGHT;
    const right = this.width - 3;
    const shapes = Object.fromEntries(ARROW_KINDS.map((kind) => [kind, new Set()]));
    for (const [source, target, lane] of this.arrows) {
      if (Math.max(source, target) < first || Math.min(source, target) >= end) continue;
      const way = target > source ? 1 : -1;
      const [from, to] = [y(source), y(target)];
      const x = this.width - TIP_WIDTH - (lane ?? 0) * LANE_WIDTH - 0.5;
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
    styled(this.node, {
      top: `${first * LINE_HEIGHT}px`,
      height: `${Math.max(0, end - first) * LINE_HEIGHT}px`,
    });
  }
}
