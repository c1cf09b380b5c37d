// Making elements, and writing numbers.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);

// el("a.name", {href}, child, ...). Strings become text nodes: nothing here parses markup.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  for (const child of children.flat()) {
    if (child?.constructor === Object) Object.assign(node, child);
    else if (child) node.append(child);
  }
  return node;
}

// The content security policy forbids style attributes, but not this.
function styled(node, properties) {
  for (const name in properties) node.style.setProperty(name, properties[name]);
  return node;
}

const cssPercent = (fraction) => `${(100 * fraction).toFixed(2)}%`;

// A label over a bar.
const bar = (fraction, label, kind = "self") =>
  styled(el(`span.bar.${kind}`, label), { "--fill": cssPercent(fraction) });

// A sentence in which `this` is a command.
const prose = (text) => text.split("`").map((part, n) => (n % 2 ? el("code", part) : part));

// A theme's colour, in a form that a canvas takes.
function themeColor(name) {
  const probe = document.body.appendChild(styled(el("span"), { color: `var(${name})` }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

// Clears a canvas, and gives a context that draws in CSS pixels.
function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const TIME_UNITS = [" ns", " µs", " ms", " s"];
const COUNT_UNITS = ["", " k", " M", " G", " T"];

const whole = (number) => WHOLE.format(number);
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const shareOf = (part, total) => (total ? part / total : 0);
const percent = (share) => (share > 0 && share < 0.00005 ? "<0.01%" : cssPercent(share));

// A period, to three digits: "1.25 ms" for a clock, "1.25 M" for other events.
function amount(period, event) {
  if (!period) return "0";
  const units = event.isTime ? TIME_UNITS : COUNT_UNITS;
  let step = 0;
  for (; period >= 999.5 && step < units.length - 1; step++) period /= 1000;
  return SHORT.format(period) + units[step];
}

// The forms of a name that name_data in facts.py makes.
const shortName = (item) => item.short ?? item.name;
const briefName = (item) => item.brief ?? shortName(item);

// As much of a name as fits in so many characters. Its scopes go first, from the left.
function fittedName(item, room) {
  const [short, brief] = [shortName(item), briefName(item)];
  if (short.length <= room) return short;
  const lacksOnlyScopes = brief.startsWith("…") && short.endsWith(brief.slice(1));
  return lacksOnlyScopes && room > brief.length ? `…${short.slice(1 - room)}` : brief;
}

// Undoes address_steps in code.py.
function readAddresses(steps) {
  let address = 0n;
  return (steps ? steps.split(" ") : []).map((step) => {
    address = BigInt.asUintN(64, address + BigInt(`0x${step}`));
    return address.toString(16);
  });
}
