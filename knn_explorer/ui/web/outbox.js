// A component's events. Each names the project on show, and is sent again with every later one
// until the server has heard it, since a busy server sees only the last of several values.

const LONGEST_HOLD_MS = 3000;

class Outbox {
  // `beforeClick` may send a last event, as a click lands outside the component.
  constructor(root, beforeClick = () => {}) {
    Object.assign(this, { root, beforeClick, sender: String(Math.random()), count: 0, events: [] });
    this.listening = new AbortController();
    const options = { signal: this.listening.signal, capture: true };
    document.addEventListener("click", (event) => this.onAnyClick(event), options);
  }

  close() {
    this.listening.abort();
    clearTimeout(this.holding);
  }

  // Returns whether the server has restarted, and so forgotten this tab.
  receive({ data, setStateValue }) {
    const { project, session, sender, heard } = data.outbox;
    const isRestart = Boolean(this.session) && session !== this.session;
    this.events = this.events.filter((each) => each.project === project && (sender !== this.sender || each.number > heard));
    Object.assign(this, { project, session, setStateValue });
    if (this.isEmpty) this.followLink();
    else if (isRestart) this.flush();
    return isRestart;
  }

  get isEmpty() {
    return !this.events.length;
  }

  send(event) {
    this.events = [...this.events, { number: ++this.count, project: this.project, event }];
    this.flush();
  }

  flush() {
    const { session, sender, events } = this;
    this.setStateValue("outbox", { session, sender, events });
  }

  // A link to another page would overtake the events, so it waits for them.
  onAnyClick(event) {
    if (event.composedPath().includes(this.root) || !event.isTrusted) return;
    this.beforeClick();
    const link = event.target.closest?.("a[href]:not([target=_blank])");
    if (!link || this.isEmpty) return;
    event.preventDefault();
    event.stopPropagation();
    this.heldLink = link;
    this.holding = setTimeout(() => this.followLink(), LONGEST_HOLD_MS);
  }

  followLink() {
    clearTimeout(this.holding);
    this.heldLink?.click();
    this.heldLink = null;
  }
}

// The default export of a component that `draw`s each answer, given a function that sends an event.
function drawing(draw, selector) {
  class Drawn {
    constructor(root) {
      Object.assign(this, { root, outbox: new Outbox(root) });
    }

    receive(data) {
      draw(this.root, data, (event) => this.outbox.send(event));
    }
  }
  return mounting(Drawn, selector);
}

// The default export of a component with a state. `Kind` is made once from the root, and `receive`s each answer.
function mounting(Kind, selector) {
  const mounted = new WeakMap();
  return (component) => {
    const root = component.parentElement.querySelector(selector);
    if (!mounted.has(root)) mounted.set(root, new Kind(root));
    const own = mounted.get(root);
    own.receive(component.data, own.outbox.receive(component));
    return () => {
      own.outbox.close();
      own.close?.();
      mounted.delete(root);
    };
  };
}
