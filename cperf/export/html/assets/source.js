// Inline chains, and the source view: a function's lines with their heat.

// Turns the frames of sources.py into {fn, file, line, caller}. Callers come first.
function readFrames(sources) {
  sources?.frames.forEach(([name, file, line, caller], number, frames) => {
    const fn = sources.names[name];
    const id = `${name}.${file}`;
    frames[number] = { id, fn, file: sources.files[file], line, caller: frames[caller] };
  });
}

function chainOf(frame) {
  const chain = [];
  for (; frame; frame = frame.caller) chain.push(frame);
  return chain;
}

const fileName = (file) => file.path.split("/").at(-1);
const fileAndLine = ({ file, line }) => `${fileName(file) || "?"}:${line}`;
const linePlace = ({ id, line }) => `${id}:${line}`;

function describeFrame(frame) {
  const calls = chainOf(frame.caller).map(fileAndLine).join(", ");
  return fileAndLine(frame) + (calls && ` (in ${shortName(frame.fn)}, inlined at ${calls})`);
}

function lineText({ file, line }) {
  const text = file.lines[line]?.trim() ?? "";
  return text && file.problem ? `[may have changed] ${text}` : text;
}

const hasText = ({ file }) => Object.keys(file.lines).length > 0;

const heaviest = (weights) => [...weights].reduce((a, b) => (b[1] > a[1] ? b : a), [null, -1])[0];
const addTo = (weights, key, weight) => weights.set(key, (weights.get(key) ?? 0) + weight);

// It has a section for the function, and one for each function that was inlined into it.
class SourcePane extends FunctionPane {
  constructor(profile) {
    super(profile);
    this.node.classList.add("lines");
    this.rows.node.ariaLabel = "Source";
  }

  load() {
    super.load();
    this.partNote.querySelector(".about")?.append(el("i", "Only its samples are shown."));
    const sections = [...this.sections().values()];
    sections.sort(
      (a, b) => b.isOutermost - a.isOutermost || hasText(b) - hasText(a) || b.total - a.total,
    );
    const sampled = new Map(sections.map(({ file }) => [file, new Set()]));
    for (const { file, lines } of sections) lines.forEach((_, n) => sampled.get(file).add(n));
    this.lines = sections.flatMap((section) => this.linesOf(section, sampled.get(section.file)));
    this.lines.forEach(({ heat }, index) => heat && this.heat.set(index, heat));
    this.peak = largest(this.lines.map((line) => (line.isHeading ? 0 : (line.total ?? 0))));
    this.rows.reset(this.lines.length, [
      el(".share", { title: "Share of this function, in the line's own instructions" }, "Self"),
      el(".share", { title: "With the code that was inlined there" }, "Total"),
      el(".address", "Line"),
      el(".text", "Source"),
    ]);
  }

  // Sums the samples by function and by line. A recursive chain counts once in each.
  // A sample's heat goes to its innermost line with text, since a library's is often missing.
  sections() {
    const sums = () => ({ self: 0, total: 0, samples: 0, hits: new Map(), callees: new Map() });
    const unknown = { id: "", fn: this.item, file: { path: "", lines: {} }, line: 0 };
    const sections = new Map();
    for (const [index, samples, period] of this.item.listing.hits[this.event]) {
      if (this.members && !this.members[index]) continue;
      const counted = new Set();
      let callee;
      const chain = chainOf(this.frames[index] ?? unknown);
      const heated = chain.find(({ file, line }) => line in file.lines) ?? chain[0];
      for (const frame of chain) {
        const { id, line } = frame;
        if (!sections.has(id)) sections.set(id, { ...frame, ...sums(), lines: new Map() });
        const section = sections.get(id);
        section.isOutermost ||= !frame.caller;
        if (!section.lines.has(line)) section.lines.set(line, { ...frame, ...sums() });
        const own = section.lines.get(line);
        if (frame === heated) own.heat = (own.heat ?? 0) + period;
        for (const sum of [section, own]) {
          if (callee) addTo(sum.callees, callee, period);
          else Object.assign(sum, { self: sum.self + period, samples: sum.samples + samples });
          if (!counted.has(sum)) sum.total += period;
          counted.add(sum);
          sum.hits.set(index, period);
        }
        callee = section;
      }
    }
    return sections;
  }

  // A heading, the sampled lines with those around them, and an empty row for each gap.
  // Those around stop at any that is `sampled`, which would look cold if it is another section's.
  linesOf(section, sampled) {
    const { context } = this.profile.sources;
    const { id, file } = section;
    const numbers = new Set(section.lines.keys());
    for (const line of section.lines.keys()) {
      for (const step of line ? [-1, 1] : []) {
        for (let near = line + step; Math.abs(near - line) <= context; near += step) {
          if (sampled.has(near) || !(near in file.lines)) break;
          numbers.add(near);
        }
      }
    }
    const lines = [...numbers].sort((a, b) => a - b).flatMap((line, n, all) => {
      const gap = all[n - 1] && line > all[n - 1] + 1 && line in file.lines ? [{}] : [];
      return [...gap, section.lines.get(line) ?? { id, file, line }];
    });
    return [{ ...section, isHeading: true }, ...lines];
  }

  row(index) {
    const line = this.lines[index];
    const { self, total, heat, file, isHeading } = line;
    const cell = (period, kind) => {
      const fill = isHeading ? 0 : shareOf(period, this.peak);
      return el(".share", period && bar(fill, this.shareText(period), kind));
    };
    const shares = [cell(self, "self"), cell(total, "total")];
    if (isHeading) {
      const doubt = hasText(line) ? "" : "no text: ";
      const about = [
        el("b", { title: line.fn.name }, shortName(line.fn)),
        el("span.place", { title: file.path }, fileName(file)),
        file.problem && file.path && el("i", doubt + file.problem),
      ];
      return el(".heading", shares, el(".address"), el(".text", about));
    }
    const text = line.line === 0 ? el("i.place", "code with no line") : file?.lines[line.line];
    const callee = line.callees && heaviest(line.callees);
    const name = callee && briefName(callee.fn);
    const link = callee && routeLink("a", { at: callee.id }, { tabIndex: -1 }, name);
    const row = el(
      "",
      shares,
      el(".address", file ? String(line.line || "") : "⋮"),
      el(".text", text),
      link && el(".callee", { title: `Inlined here: ${callee.fn.name}` }, link),
    );
    return heat ? styled(row, { "--heat": shareOf(heat, this.peak) }) : row;
  }

  // Into what was inlined at a line, or else to its instructions.
  follow(index) {
    const { callees, isHeading } = this.lines[index];
    if (callees?.size && !isHeading) route.go({ at: heaviest(callees).id });
    else this.switchView();
  }

  describe(index) {
    const { samples, self, total, file, line, isHeading } = this.lines[index];
    const none = total ? "" : "No samples";
    const own = samples ? `${counted(samples, "sample")}, ${this.shareText(self)}` : none;
    const inlined = total > self && `${this.shareText(total)} with inlined code`;
    const place = file?.path && (isHeading ? file.path : `${file.path}:${line}`);
    return [own, inlined, place].map((text) => text && el("span", text));
  }

  placeOf(index) {
    const line = this.lines[index];
    if (!line.file) return this.placeOf(index + 1);
    return line.isHeading ? line.id || "none" : linePlace(line);
  }

  indexOf(place) {
    return this.lines.findIndex((line, index) => line.file && this.placeOf(index) === place);
  }

  // The line's hottest instruction, or else its first.
  otherPlace(index) {
    const line = this.lines[index];
    const isHere = (frame) => linePlace(frame) === linePlace(line);
    const first = () => this.frames.findIndex((frame) => chainOf(frame).some(isHere));
    return this.addresses[line.hits ? heaviest(line.hits) : first()] ?? "";
  }
}
