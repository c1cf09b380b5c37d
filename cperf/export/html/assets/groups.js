// A profile's table, by function, by inlined function or by loop.
//
// A row of the last two is a part of one or more compiled functions. For such a function,
// memberTest(fn) gives a test of (frame, index) for its instructions, and describe(fn) a note.

const MOST_HOSTS = 6;

const binariesOf = (profile) =>
  binaryColumn(
    (item) => profile.binaries[item.binary].name,
    (item) => binaryLabel(profile, item.binary),
  );

function byFunction(profile, event) {
  const items = profile.functions.filter((f) => f.samples[event] || f.inclusive[event]);
  const totalHint = profile.stacks && "With all that it calls";
  const counts = countColumns(profile, event, items, "In the function itself", totalHint);
  const columns = [...counts, nameColumn, binariesOf(profile)];
  return { noun: "function", items, columns };
}

function inlinedItem(profile, event, group) {
  const hosts = group.hosts
    .map(([n, isOwn, period]) => ({ fn: profile.functions[n], isOwn, period: period[event] }))
    .filter((host) => host.fn.samples[event])
    .sort((a, b) => b.period - a.period);
  const share = (period) => percent(shareOf(period, profile.period[event]));
  const hostLink = (open) => ({ fn, period }) => {
    const link = routeLink("a", { fn: fn.key, at: "" }, briefName(fn));
    const name = fn === open ? el("b", briefName(fn)) : link;
    return el("span", { title: fn.name }, name, ` ${share(period)}`);
  };
  return {
    ...group,
    hosts: hosts.filter((host) => host.period),
    key: group.name,
    binary: hosts[0].fn.binary,
    link: { fn: hosts[0].fn.key, part: group.name },
    memberTest(fn) {
      const host = hosts.find((each) => each.fn === fn);
      return host && ((frame) => (frame?.caller ? frame.fn.name === group.name : host.isOwn));
    },
    describe(fn) {
      const links = this.hosts.slice(0, MOST_HOSTS).map(hostLink(fn));
      const rest = this.hosts.length - links.length;
      const name = el("b", { title: group.name }, shortName(group));
      const total = el("span", name, ` has ${share(group.period[event])}, in`);
      return [el("p.about", total, links, rest && el("span", `and ${whole(rest)} more`))];
    },
  };
}

function byInlined(profile, event) {
  const sampled = profile.inlined.filter((group) => group.samples[event]);
  const items = sampled.map((group) => inlinedItem(profile, event, group));
  const hostsCell = ({ hosts }) => {
    if (hosts.every((host) => host.isOwn)) return "";
    const [{ fn }] = hosts;
    return hosts[1] ? counted(hosts.length, "function") : [{ title: fn.name }, briefName(fn)];
  };
  const columns = [
    ...countColumns(profile, event, items, "In its own lines, wherever they were inlined"),
    nameColumn,
    { id: "host", title: "Inlined into", cell: hostsCell },
  ];
  return { noun: "function", items, columns };
}

const vectorLabel = ({ vectorBits }) =>
  vectorBits ? el("span.vectorized", `${vectorBits}-bit`) : el("span.scalar", "scalar");

function loopItem(profile, event, loop) {
  const host = profile.functions[loop.function];
  const frame = profile.sources?.frames[loop.frame];
  const place = frame ? fileAndLine(frame) : loop.address;
  const fn = frame?.caller ? frame.fn : host;
  const key = `${loop.function}.${loop.address}`;
  const share = (period) => percent(shareOf(period[event], profile.period[event]));
  return {
    ...loop,
    key,
    host,
    frame,
    name: `${place} in ${fn.name}` + (fn === host ? "" : `, inlined into ${host.name}`),
    label(room) {
      const text = `${place} in ${fittedName(fn, room - `${place} in `.length)}`;
      return frame && text.length > room ? place : text;
    },
    binary: host.binary,
    link: { fn: host.key, part: key },
    memberTest(open) {
      if (open !== host) return null;
      const all = profile.loopBlocks[loop.function];
      const rows = new Set();
      for (const [start, end] of loop.spans.flatMap(([a, b]) => all.slice(a, b + 1).flat())) {
        for (let row = start; row < end; row++) rows.add(row);
      }
      return (_, row) => rows.has(row);
    },
    describe() {
      const inWhole = profile.events[event].isSelection ? " in the whole recording" : "";
      const hasInner = loop.inclusive[event] > loop.period[event];
      const facts = [
        el("span", "Loop at ", el("b", place), ` has ${share(loop.period)}`),
        hasInner && el("span", `${share(loop.inclusive)} with inner loops`),
        vectorLabel(loop),
        ...(loop.trips?.facts ?? []).map((fact) => el("span", fact + inWhole)),
        frame && el("code", lineText(frame)),
      ];
      const remarks = (loop.remarks ?? []).map((text) => el("li", text));
      return [el("p.about", facts), ...(remarks.length ? [el("ul", remarks)] : [])];
    },
  };
}

function byLoop(profile, event) {
  const sampled = profile.loops.filter((loop) => loop.inclusive[event]);
  const items = sampled.map((loop) => loopItem(profile, event, loop));
  const remarkCell = ({ remarks }) => remarks.length && [{ title: remarks.join("\n") }, remarks[0]];
  const hasRemarks = items.some((item) => item.remarks?.length);
  const hostCell = ({ frame, host }) => frame?.caller && [{ title: host.name }, briefName(host)];
  const counts = countColumns(profile, event, items, "Without inner loops", "With inner loops");
  const columns = [
    ...counts.filter((column) => column.id !== "samples"),
    { ...nameColumn, title: "Loop", cell: (item, room) => item.label(room) },
    { id: "vector", title: "Vector", value: (item) => item.vectorBits, cell: vectorLabel },
    items.some((item) => item.trips) && {
      id: "iterations",
      title: "Iterations",
      hint: `The mean for each entry, from the branch stacks of ${branchScope(profile, event)}`,
      value: ({ trips }) => trips?.mean ?? (trips?.text ? Infinity : 0),
      cell: ({ trips }) => trips?.text,
    },
    { id: "host", title: "Inlined into", cell: hostCell },
    hasRemarks && { id: "remark", title: "Compiler's remark", cell: remarkCell },
  ];
  const absence = `No loop in a hot function has samples of ${profile.events[event].name}.`;
  const scope = ", in the functions with over 0.5%";
  return { noun: "loop", scope, absence, items, columns: columns.filter(Boolean) };
}

class GroupedTable extends TableView {
  constructor(profile) {
    const groupings = [
      { id: "", title: "Function", content: byFunction },
      profile.inlined.length && { id: "inlined", title: "Inlined", content: byInlined },
      profile.loops.length && { id: "loop", title: "Loop", content: byLoop },
    ].filter(Boolean);
    const titles = Object.fromEntries(groupings.map(({ id, title }) => [id, title]));
    super({
      id: "functions",
      title: "Functions",
      pane: new FunctionViews(profile),
      binaryOf: (item) => profile.binaries[item.binary].name,
      content: (event) => {
        this.grouping = groupings.find(({ id }) => id === route.state.by) ?? groupings[0];
        const chooser = choice("Group by (g)", titles, this.grouping.id, (by) => this.groupBy(by));
        const headline = [...profileHeadline(profile, event), ...(groupings[1] ? [chooser] : [])];
        return { ...this.grouping.content(profile, event), headline };
      },
    });
    this.groupings = groupings;
  }

  groupBy(by) {
    route.go({ by, part: "", sort: "" });
    this.rows.focus();
  }

  keys() {
    const { groupings, grouping } = this;
    const next = groupings[(groupings.indexOf(grouping) + 1) % groupings.length];
    return { ...super.keys(), g: () => this.groupBy(next.id) };
  }
}
