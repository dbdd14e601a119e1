// One row's nearest as noise columns are added. Dragging only redraws; the server hears once the hand rests.

const KEY_REST_MS = 300;
const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

class Noise {
  constructor(root) {
    this.root = root;
    this.find = (name) => root.querySelector(`.${name}`);
    this.turn = 0;
    this.outbox = new Outbox(root);
    this.listening = new AbortController();
    const on = (target, type, act) => target.addEventListener(type, act, { signal: this.listening.signal });
    on(this.find("dial"), "input", (event) => this.moveTo(event.target.valueAsNumber));
    on(this.find("another"), "click", () => {
      this.turn++;
      this.draw();
    });
    on(document, "keydown", (event) => this.onAnyKey(event));
    on(window, "resize", () => this.layOut());
    this.resizes = new ResizeObserver(() => this.layOut());
    this.resizes.observe(this.find("curve"));
    this.resizes.observe(root.getRootNode().host.closest(".st-key-stage") ?? root);
  }

  close() {
    this.listening.abort();
    this.resizes.disconnect();
    clearTimeout(this.resting);
  }

  receive(data) {
    // An answer to an earlier event, or one that comes mid-drag, must not pull the hand back.
    if (this.outbox.isEmpty && !this.resting) this.step = data.step;
    this.data = data;
    this.find("sentence").replaceChildren();
    for (const sentence of data.sentences) add(this.find("sentence"), "span", {}, sentence);
    const legend = this.find("legend");
    legend.replaceChildren();
    for (const [name, colour] of data.legend) add(add(legend, "span"), "i", { style: `background: ${colour}` }).after(name);
    add(add(legend, "span"), "i", { class: "ring" }).after(data.neighbourhood);
    this.root.classList.toggle("present", data.present);
    this.layOut();
  }

  moveTo(step) {
    this.step = Math.min(Math.max(step, 0), this.data.counts.length - 1);
    this.draw();
    clearTimeout(this.resting);
    this.resting = setTimeout(() => {
      this.resting = null;
      this.outbox.send({ count: this.data.counts[this.step] });
    }, KEY_REST_MS);
  }

  // Left and right move the dial from anywhere that has no use of its own for them.
  onAnyKey(event) {
    const isTaken = event.composedPath()[0].closest?.("input, textarea, [role=slider], [role=radio], [role=dialog]");
    if (!(event.key in ARROWS) || isTaken || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.moveTo(this.step + ARROWS[event.key]);
  }

  layOut() {
    if (!this.data) return;
    const stage = this.root.getRootNode().host.closest(".st-key-stage");
    this.root.style.height = stage ? `${stage.clientHeight - 8}px` : "";
    this.draw();
  }

  draw() {
    const { data, step, find } = this;
    Object.assign(find("dial"), { max: data.counts.length - 1, value: step, ariaValueText: data.labels[step] });
    find("count").textContent = data.labels[step];
    [...find("sentence").children].forEach((each, at) => (each.ariaHidden = at !== step));
    const example = data.examples[this.turn % data.examples.length];
    this.drawRows(example);
    this.drawTally(example);
    this.drawCurve();
  }

  drawRows({ row, places, nearest, isStranger }) {
    const { colours, ring } = this.data;
    const svg = this.find("rows");
    const size = Math.min(0.045, 0.36 / Math.sqrt(places.length));
    const dot = (parent, at, r) => add(parent, "circle", { cx: places[at][0], cy: places[at][1], r, fill: colours[at] });
    svg.replaceChildren();
    add(svg, "circle", { class: "ring", r: ring });
    const [crowd, near] = ["crowd", "near"].map((name) => add(svg, "g", { class: name }));
    places.forEach((_, at) => dot(crowd, at, size));
    nearest[this.step].forEach((other, at) => {
      add(near, "line", { x2: places[other][0], y2: places[other][1], class: isStranger[this.step][at] ? "stranger" : "" });
    });
    for (const other of nearest[this.step]) dot(near, other, 1.5 * size);
    dot(near, row, 2.3 * size);
  }

  drawTally({ name, nearest, isStranger }) {
    const [rows, strangers, list] = [nearest[this.step], isStranger[this.step], this.find("nearest")];
    const count = strangers.filter(Boolean).length;
    this.find("name").textContent = name;
    list.replaceChildren();
    rows.forEach((row, at) => add(list, "i", { style: `background: ${this.data.colours[row]}`, class: strangers[at] ? "stranger" : "" }));
    this.find("tally").textContent = `Its ${rows.length} nearest: ${count || "no"} stranger${count === 1 ? "" : "s"}`;
  }

  drawCurve() {
    const { curve, counts } = this.data;
    const svg = this.find("curve");
    svg.replaceChildren();
    if (!curve) return;
    const [{ width, height }, em] = [svg.getBoundingClientRect(), parseFloat(getComputedStyle(svg).fontSize)];
    const x = (step) => em + (step / (counts.length - 1)) * (width - 2 * em);
    const y = (share) => height - 2.8 * em - share * (height - 6 * em);
    add(svg, "text", { y: em, "font-weight": 600 }, curve.title);
    const every = x(1) - x(0) < 2.4 * em ? 2 : 1;
    for (let step = 0; step < counts.length; step += every) {
      add(svg, "text", { x: x(step), y: height - 0.2 * em, "text-anchor": "middle", opacity: 0.75 }, counts[step]);
    }
    const [level, baseline] = curve.baseline;
    add(svg, "line", { x1: x(0), x2: x(counts.length - 1), y1: y(level), y2: y(level) });
    add(svg, "text", { x: x(0), y: y(level) + 1.1 * em, opacity: 0.75 }, baseline);
    add(svg, "polyline", { points: curve.points.map(([share], step) => `${x(step)},${y(share)}`).join(" ") });
    const [share, text] = curve.points[this.step] ?? [];
    if (!text) return;
    add(svg, "circle", { cx: x(this.step), cy: y(share), r: 0.45 * em });
    const anchor = this.step === 0 ? "start" : this.step === counts.length - 1 ? "end" : "middle";
    add(svg, "text", { class: "now", x: x(this.step), y: y(share) - 0.8 * em, "text-anchor": anchor }, text);
  }
}

export default mounting(Noise, ".noise");
