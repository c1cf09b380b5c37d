// The page for a suite. With `bench` in its address, it is the page for that benchmark's diff.

const NO_PANE = { node: null, rows: {}, show() {}, keys: () => ({}) };
const INDEX = { bench: "", view: "", q: "", sort: "", fn: "", at: "", part: "", zoom: "" };

function benchmarkColumns(event, items) {
  const shared = ["verdict", "change", "plot", "interval", "base", "new"];
  return [
    ...changeColumns(event, items).filter((column) => shared.includes(column.id)),
    { ...nameColumn, title: "Benchmark", cell: (item) => el("bdi", item.name) },
    { id: "cause", title: "Function and loop", cell: (item) => item.cause },
  ];
}

const suiteHeadline = (suite, { mean, conclusion, widespread }) => [
  figure(`${mean.text}, ${mean.verdict}`, `geometric mean (${mean.intervalText})`),
  el("p.conclusion", prose(conclusion)),
  ...warningsLink(suite.warnings),
  ...widespread.slice(0, 3).map((sentence) => el("p.widespread", sentence)),
];

function suiteCards(suite, number) {
  const rows = suite.events.map(({ name, mean }) => [name, mean.text, mean.intervalText]);
  const sentences = suite.events[number].widespread.map((sentence) => el("li", sentence));
  return [
    card("Geometric mean", grid(["Event", "Change", "95% interval"], rows, [1, 2])),
    sentences.length && card("Slower in several benchmarks", el("ul.sentences", sentences)),
  ];
}

function firstFinding({ changes, events }, { name }) {
  const first = changes.find((change) => events[change.event].name === name);
  return first && !isNoise(first) ? first.key : "";
}

function showIndex(suite, diffs) {
  const table = new TableView({
    id: "changes",
    title: "Benchmarks",
    noun: "benchmark",
    pane: NO_PANE,
    binaryOf: (item) => item.cause,
    rowClass: toneOf,
    content(number) {
      const event = suite.events[number];
      const items = event.benchmarks.map((item) => ({
        ...item,
        key: item.name,
        link: { ...INDEX, bench: item.name, fn: firstFinding(diffs.get(item.name), event) },
      }));
      const longest = largest(items.map((item) => item.name.length));
      styled(table.node, { "--name": `min(${Math.max(longest, 10) * 7.6 + 32}px, 28%)` });
      return {
        items,
        columns: benchmarkColumns(event, items),
        headline: suiteHeadline(suite, event),
      };
    },
  });
  table.node.classList.add("suite");
  byId("search").placeholder = "Search benchmarks  ( / )";
  new Shell(suite, [table, new Overview(suite.warnings, (event) => suiteCards(suite, event))]);
}

function showBenchmark(name, diff) {
  showDiff(diff);
  document.title = `${name} · ${document.title}`;
  const title = document.querySelector("h1");
  title.title = name;
  title.replaceChildren(routeLink("a", INDEX, "All benchmarks"), " › ", name.split("/").at(-1));
}

function showSuite(suite) {
  route.read();
  const { bench } = route.state;
  const diffs = new Map(suite.diffs);
  if (diffs.has(bench)) showBenchmark(bench, diffs.get(bench));
  else showIndex(suite, diffs);
  // A page has one shell for life, so another benchmark takes a new start.
  const show = route.onChange;
  route.onChange = () => ((route.state.bench || "") === (bench || "") ? show() : location.reload());
}

readData().then(showSuite);
