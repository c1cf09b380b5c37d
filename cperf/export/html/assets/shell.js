// The frame around the views: their tabs, search, the choice of event, the theme and the keys.

async function readData() {
  const text = atob(byId("data").textContent);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

// A page in a sandboxed frame, as on some CI servers, may have no storage.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function applyTheme(theme) {
  document.documentElement.dataset.theme = theme ?? (prefersDark.matches ? "dark" : "light");
  dispatchEvent(new Event("themechange"));
}

function switchTheme() {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem("cperf-theme", theme));
  applyTheme(theme);
}

prefersDark.onchange = () => applyTheme(withStorage((storage) => storage.getItem("cperf-theme")));
prefersDark.onchange();

// A view has an id, a title, a node, show(event), focus() and keys(). The first is the default.
// A timeline, if there is one, narrows all views that can be searched.
class Shell {
  constructor({ events, mainEvent }, views, timeline) {
    Object.assign(this, { events, mainEvent, views, timeline });
    this.search = byId("search");
    this.chooser = byId("event");
    this.chooser.append(...events.map((event) => el("option", event.name)));
    this.chooser.hidden = events.length < 2;
    this.chooser.onchange = () => this.chooseEvent(this.chooser.selectedIndex);
    this.search.oninput = () => route.adjust({ q: this.search.value });
    byId("theme").onclick = switchTheme;
    byId("help").onclick = () => byId("keys").showModal();
    this.tabs = views.map((view) => el("button", { onclick: () => this.open(view) }, view.title));
    byId("tabs").append(...this.tabs);
    byId("views").replaceChildren(...views.map((view) => view.node));
    if (timeline) byId("views").prepend(timeline.node);
    addEventListener("keydown", (press) => this.onKey(press));
    addEventListener("popstate", () => route.read());
    route.onChange = () => this.show();
    route.read();
  }

  show() {
    const { state } = route;
    const view = this.views.find((each) => each.id === state.view) ?? this.views[0];
    const named = this.events.findIndex((event) => event.name === state.event);
    this.event = this.chooser.selectedIndex = named < 0 ? this.mainEvent : named;
    if (this.search.value !== (state.q ?? "")) this.search.value = state.q ?? "";
    this.search.disabled = Boolean(view.ignoresSearch);
    this.views.forEach((each, n) => {
      each.node.hidden = each !== view;
      this.tabs[n].ariaCurrent = each === view ? "page" : null;
    });
    const isNarrowed = this.timeline && !view.ignoresSearch;
    if (this.timeline) this.timeline.node.hidden = !isNarrowed;
    view.show(isNarrowed ? this.timeline.show(this.event) : this.event);
    const focused = document.activeElement;
    if (view !== this.view || focused === document.body || !focused.checkVisibility()) view.focus();
    this.view = view;
  }

  open(view) {
    route.go({ view: view === this.views[0] ? "" : view.id });
  }

  chooseEvent(number) {
    if (this.events.length > 1) route.go({ event: this.events[number % this.events.length].name });
  }

  keys({ target, key }) {
    if (target === this.search) {
      const leave = () => (this.view.leaveSearch ? this.view.leaveSearch(key) : this.view.focus());
      const cancel = () => {
        route.adjust({ q: "" });
        this.view.focus();
      };
      return { Enter: leave, ArrowDown: leave, Escape: cancel };
    }
    if (target === this.chooser || (key === "Enter" && target.matches("a, button"))) return {};
    return {
      ...Object.fromEntries(this.views.map((view, n) => [n + 1, () => this.open(view)])),
      "/": () => {
        this.search.focus();
        this.search.select();
      },
      "?": () => byId("keys").showModal(),
      e: () => this.chooseEvent(this.event + 1),
      t: switchTheme,
      Escape: () => route.adjust({ q: "" }),
      ...this.view.keys(),
    };
  }

  onKey(press) {
    if (press.defaultPrevented || hasModifier(press) || byId("keys").open) return;
    const action = this.keys(press)[press.key];
    if (!action) return;
    press.preventDefault();
    action();
  }
}
