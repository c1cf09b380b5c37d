// What is on show, kept in the address's fragment so that links, reload and Back work.
// Its keys: view, event, q (the search), sort, by (the table's grouping), part (its open row), fn,
// show (source, or else instructions), at (a place in fn), zoom, and the timeline's time and thread.

const route = {
  state: {},
  onChange: () => {},
  pendingWrite: 0,

  link(changes = {}) {
    const entries = Object.entries({ ...this.state, ...changes }).filter(([, value]) => value);
    return `#${new URLSearchParams(entries)}`;
  },

  // A step that Back undoes.
  go(changes) {
    this.write();
    const link = this.link(changes);
    if (link !== this.link()) history.pushState(null, "", link);
    this.read();
  },

  // A change that takes no step. Browsers limit how often the address may be rewritten.
  note(changes) {
    Object.assign(this.state, changes);
    this.pendingWrite ||= setTimeout(() => this.write(), 200);
  },

  adjust(changes) {
    this.note(changes);
    this.onChange();
  },

  write() {
    if (this.pendingWrite) history.replaceState(null, "", this.link());
    this.dropWrite();
  },

  dropWrite() {
    clearTimeout(this.pendingWrite);
    this.pendingWrite = 0;
  },

  read() {
    this.dropWrite();
    this.state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    this.onChange();
  },
};

// A link within the page, which also works in a new tab.
function routeLink(selector, changes, ...children) {
  const onclick = (click) => {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    route.go(changes);
  };
  return el(selector, { href: route.link(changes), onclick }, ...children);
}

// Whether a function fits the search: all its words, or its whole name if it is in quotes.
function searchFilter() {
  const query = (route.state.q ?? "").trim();
  if (/^".+"$/.test(query)) return (name) => name === query.slice(1, -1);
  const words = query.toLowerCase().split(/\s+/);
  return (name, binary) => {
    const text = `${name} ${binary}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
}
