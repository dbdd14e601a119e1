// The stage's bar and its keys. A clicker sends Page Up and Page Down.

const STEPS = { PageUp: -1, PageDown: 1 };
const RESIZE_REST_MS = 300;

class StageBar {
  constructor(root) {
    this.root = root;
    this.find = (name) => root.querySelector(`.${name}`);
    // The scene that was asked for, until the server is on it.
    this.wanted = null;
    this.outbox = new Outbox(root);
    this.listening = new AbortController();
    const { signal } = this.listening;
    // Captured, since a slider with the focus would take these keys as its own.
    window.addEventListener("keydown", (event) => this.onKey(event), { signal, capture: true });
    window.addEventListener("resize", () => this.measureSoon(), { signal });
    this.find("back").addEventListener("click", () => this.step(-1), { signal });
    this.find("next").addEventListener("click", () => this.step(1), { signal });
  }

  close() {
    this.listening.abort();
    clearTimeout(this.resting);
    document.body.classList.remove("between-scenes", "in-tour");
  }

  receive(data) {
    const isOtherProject = data.outbox.project !== this.data?.outbox.project;
    this.data = data;
    if (this.wanted !== null && this.outbox.isEmpty) {
      // Each scene is a project, so the presses that crossed with a change of scene were dropped.
      if (isOtherProject && data.at !== null && data.at !== this.wanted) this.outbox.send({ scene: this.wanted });
      else this.wanted = null;
    }
    this.draw();
    this.measureSoon();
  }

  measureSoon() {
    clearTimeout(this.resting);
    this.resting = setTimeout(() => {
      // As the style sheet does, a narrow window counts as a lower one.
      const height = Math.round(Math.min(Math.max(Math.min(innerHeight, innerWidth / 1.7), 500), 2200));
      if (Math.abs(height / this.data.height - 1) > 0.1 && this.outbox.isEmpty) this.outbox.send({ height });
    }, RESIZE_REST_MS);
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in STEPS || event.key === "Escape")) return;
    // An open list has its own use for them.
    if (document.querySelector("[role=listbox], [role=dialog]")) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat) return;
    if (event.key in STEPS) this.step(STEPS[event.key]);
    else document.querySelector(".st-key-leave-stage button")?.click();
  }

  step(by) {
    const to = (this.wanted ?? this.data.at) + by;
    if (!(to in this.data.scenes)) return;
    this.wanted = to;
    this.outbox.send({ scene: to });
    this.draw();
  }

  draw() {
    const { scenes, title } = this.data;
    const at = this.wanted ?? this.data.at;
    const [name, caption] = scenes[at] ?? [];
    this.root.classList.toggle("tour", Boolean(name));
    document.body.classList.toggle("in-tour", Boolean(name));
    this.find("title").textContent = name ? `${at + 1}/${scenes.length} · ${name}` : title;
    this.find("caption").textContent = caption ?? "";
    this.find("back").disabled = at === 0;
    this.find("next").disabled = at === scenes.length - 1;
    // A caption is never over another scene's picture.
    document.body.classList.toggle("between-scenes", this.wanted !== null);
  }
}

export default mounting(StageBar, ".bar");
