// The page for a profile.

// The hottest binaries have a colour each, and the rest share the last.
const BINARY_COLORS = 7;
const binaryColor = (number) => Math.min(number, BINARY_COLORS - 1);
const binaryFills = () =>
  Array.from({ length: BINARY_COLORS }, (_, n) => themeColor(`--binary-${n}`));
const inColorOf = (number, node) =>
  styled(node, { "--color": `var(--binary-${binaryColor(number)})` });

function binaryLabel(profile, number) {
  const { name, path } = profile.binaries[number];
  return inColorOf(number, el("span.swatch", { title: path }, name));
}

// [number, share] for each binary with samples of an event, hottest first.
const binaryShares = (profile, event) =>
  profile.binaries
    .map((binary, number) => [number, shareOf(binary.period[event], profile.period[event])])
    .filter(([number]) => profile.binaries[number].samples[event])
    .sort((a, b) => b[1] - a[1]);

// `callers` are binaries that are on show even if they have no samples of their own.
function binaryLegend(profile, event, callers = []) {
  const shares = new Map(binaryShares(profile, event));
  const hottest = [...shares.keys()].slice(0, BINARY_COLORS - 1);
  const colored = callers.filter((number) => number < BINARY_COLORS - 1);
  return [...new Set([...hottest, ...colored])].map((n) =>
    el("span", binaryLabel(profile, n), shares.has(n) && [" ", el("b", percent(shares.get(n)))]),
  );
}

function profileHeadline(profile, event) {
  const about = profile.events[event];
  if (!about) return [figure("0", "samples"), ...warningsLink(profile.warnings)];
  const parts = binaryShares(profile, event).map(([number, share]) =>
    styled(inColorOf(number, el("span")), { width: cssPercent(share) }),
  );
  return [
    figure(amount(profile.period[event], about), about.name),
    figure(whole(profile.samples[event]), "samples"),
    el(".shares", el(".stacked", parts), el(".legends", binaryLegend(profile, event))),
    ...warningsLink(profile.warnings),
  ];
}

// `totalHint` says what Total adds, if the items have one.
function countColumns(profile, event, items, selfHint, totalHint) {
  const shareColumn = (id, title, hint, value) => {
    const peak = largest(items.map(value));
    const share = (item) => percent(shareOf(value(item), profile.period[event]));
    const cell = (item) => value(item) && bar(shareOf(value(item), peak), share(item), id);
    return { id, title, hint, value, cell };
  };
  const period = (item) => item.period[event];
  const samples = (item) => item.samples[event];
  const inclusive = (item) => item.inclusive[event];
  return [
    { ...shareColumn("self", "Self", selfHint, period), isDefault: true },
    totalHint && shareColumn("total", "Total", totalHint, inclusive),
    { id: "samples", title: "Samples", value: samples, cell: (item) => whole(samples(item)) },
    {
      id: "period",
      title: profile.events[event]?.isTime ? "Time" : "Period",
      hint: "The sum of the samples' weights",
      value: period,
      cell: (item) => amount(period(item), profile.events[event]),
    },
  ].filter(Boolean);
}

function profileCards(profile, event) {
  const events = profile.events.map((each, n) => [
    each.name,
    whole(profile.samples[n]),
    each.isTime ? amount(profile.period[n], each) : whole(profile.period[n]),
  ]);
  const binaries = binaryShares(profile, event).map(([number, share]) => [
    bar(share, percent(share)),
    whole(profile.binaries[number].samples[event]),
    binaryLabel(profile, number),
    el("span.path", profile.binaries[number].path),
  ]);
  const recording = card("Recording", factList(profile.facts));
  if (!events.length) return [recording];
  return [
    recording,
    card("Events", grid(["Event", "Samples", "Period"], events, [1, 2])),
    card("Binaries", grid(["Share", "Samples", "Binary", "Path"], binaries, [0, 1])),
  ];
}

readData().then((profile) => {
  for (const item of profile.functions) item.key = item.name;
  readFrames(profile.sources);
  const table = new GroupedTable(profile);
  const flame = profile.stacks ? [new FlameView(profile)] : [];
  const overview = new Overview(profile.warnings, (event) => profileCards(profile, event));
  new Shell(profile, [table, ...flame, overview], profile.timeline && new Timeline(profile));
});
