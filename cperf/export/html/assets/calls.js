// The callers and callees of a function, above its code.

const MOST_CALLS = 5;

// Sums periods by item. Nodes come in preorder, so a stack that has a call twice counts once.
class CallSums {
  sums = new Map();

  constructor(tree) {
    this.tree = tree;
  }

  add(item, node) {
    const sum = this.sums.get(item) ?? { item, period: 0, coveredUntil: 0 };
    if (node < sum.coveredUntil) return;
    sum.period += this.tree.total[node];
    sum.coveredUntil = this.tree.end[node];
    this.sums.set(item, sum);
  }

  ranked() {
    return [...this.sums.values()].sort((a, b) => b.period - a.period);
  }
}

// Both are of compiled functions: a call from inlined code is its host's.
function callsOf(tree, item) {
  const [callers, callees] = [new CallSums(tree), new CallSums(tree)];
  for (let node = 1; node < tree.size; node++) {
    if (!tree.parent[node] || !tree.total[node] || tree.isInlined(node)) continue;
    const [caller, callee] = [tree.itemOf(tree.hostOf(tree.parent[node])), tree.itemOf(node)];
    if (callee === item) callers.add(caller, node);
    if (caller === item) callees.add(callee, node);
  }
  return { "Called by": callers.ranked(), Calls: callees.ranked() };
}

function callRow({ item, period }, total) {
  const share = shareOf(period, total);
  const target = { fn: item.key, part: "", at: "" };
  const name = item.key ? routeLink("a", target, shortName(item)) : item.name;
  return el("li", bar(share, percent(share), "total"), el("span", { title: item.name }, name));
}

function callList(title, calls, total) {
  const list = el("ul", calls.slice(0, MOST_CALLS).map((call) => callRow(call, total)));
  const rest = calls.slice(MOST_CALLS);
  const more = el("button", `${whole(rest.length)} more`);
  more.onclick = () => {
    for (const call of rest) list.append(callRow(call, total));
    more.remove();
  };
  const heading = el("h3", { title: "Shares of this function's total" }, title, rest.length && more);
  return el("", { role: "group", ariaLabel: title }, heading, list);
}

function callLists(profile, event, item) {
  if (!profile.stacks) return [];
  return Object.entries(callsOf(FlameTree.of(profile, event), item))
    .filter(([, calls]) => calls.length)
    .map(([title, calls]) => callList(title, calls, item.inclusive[event]));
}
