// The page for a diff.

const isNoise = (change) => change.verdict === "noise";
const toneOf = (change) => (isNoise(change) ? "noise" : change.new > change.base ? "up" : "down");

const signedAmount = (period, event) =>
  (period < 0 ? "-" : period ? "+" : "") + amount(Math.abs(period), event);

function verdictBadge(change) {
  const tone = toneOf(change);
  const unsure = change.verdict.endsWith("?") ? ".unsure" : "";
  return el(`span.badge.${tone}${unsure}`, { up: "▲ ", down: "▼ " }[tone], change.verdict);
}

// The axis is logarithmic, from 1 / reach to reach, and fits the changes that stand out.
const REACHES = [1.1, 1.25, 1.5, 2, 4, 8];

function axisReach(changes) {
  const ends = changes.filter((each) => !isNoise(each)).flatMap((each) => each.interval ?? []);
  const widest = largest(ends.map((end) => Math.max(end, 1 / end))) || 2;
  return REACHES.find((reach) => reach >= widest) ?? REACHES.at(-1);
}

function intervalPlot({ interval, ratio }, reach) {
  if (!interval) return el(".axis");
  const position = (value) => clamp(0.5 + Math.log(value) / Math.log(reach) / 2, 0, 1);
  const [low, high] = interval.map(position);
  const cut = (low === 0 ? ".cut-low" : "") + (high === 1 ? ".cut-high" : "");
  return el(
    ".axis",
    styled(el(`.whisker${cut}`), { left: cssPercent(low), width: cssPercent(high - low) }),
    styled(el(".dot"), { left: cssPercent(position(ratio)) }),
  );
}

function changeColumns(event, changes) {
  const reach = axisReach(changes);
  const difference = (change) => change.new - change.base;
  const side = (id, title) => ({
    id,
    title,
    hint: "The mean of a run",
    value: (change) => change[id],
    cell: (change) => amount(change[id], event),
  });
  const ranks = new Map(changes.map((change, n) => [change, -n]));
  return [
    {
      id: "verdict",
      title: "Verdict",
      hint: "The largest real change first",
      isDefault: true,
      value: (change) => ranks.get(change),
      cell: verdictBadge,
    },
    {
      id: "change",
      title: "Change",
      value: (change) => change.ratio ?? (change.new ? Infinity : 0),
      cell: (change) => change.text,
    },
    {
      id: "plot",
      title: [`÷${reach}`, "no change", `×${reach}`].map((tick) => el("span", tick)),
      cell: (change) => intervalPlot(change, reach),
    },
    { id: "interval", title: "95% interval", cell: (change) => change.intervalText },
    side("base", "Base"),
    side("new", "New"),
    {
      id: "delta",
      title: "Difference",
      value: difference,
      cell: (change) => signedAmount(difference(change), event),
    },
    nameColumn,
    binaryColumn((change) => change.binary),
  ];
}

const diffHeadline = (diff, event) => [
  figure(`${amount(event.base, event)} → ${amount(event.new, event)}`, `${event.name} a run`),
  figure(`${event.text}, ${event.verdict}`, `in all (${event.intervalText})`),
  el("p.conclusion", prose(event.conclusion)),
  ...warningsLink(diff.warnings),
];

function diffCards(diff) {
  const events = diff.events.map((e) => [e.name, amount(e.base, e), amount(e.new, e), e.text]);
  return [
    card("The mean of a run", grid(["Event", "Base", "New", "Change"], events, [1, 2, 3])),
    card("Base", factList(diff.facts[0])),
    card("New", factList(diff.facts[1])),
  ];
}

function showDiff(diff) {
  const table = new TableView({
    id: "changes",
    title: "Changes",
    noun: "function",
    pane: new DiffPane(diff),
    binaryOf: (change) => change.binary,
    rowClass: toneOf,
    content(number) {
      const event = diff.events[number];
      const items = diff.changes.filter((change) => change.event === number);
      return { items, columns: changeColumns(event, items), headline: diffHeadline(diff, event) };
    },
  });
  const flame = diff.stacks ? [new DiffFlameView(diff)] : [];
  new Shell(diff, [table, ...flame, new Overview(diff.warnings, () => diffCards(diff))]);
  const { fn } = route.state;
  const named = fn && diff.changes.find((change) => `${change.key} (${change.binary})` === fn);
  const first = diff.changes.find((change) => change.event === diff.mainEvent);
  const isAlone = diff.changes.every((change) => change.key === first?.key);
  if (named) route.adjust({ fn: named.key });
  else if (!location.href.includes("#") && first && (isAlone || !isNoise(first))) {
    route.adjust({ fn: first.key });
  }
}
