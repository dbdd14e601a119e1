// Explore's state and its controls. Moving the dial only redraws; the server hears on release.

const PLAY_MS = 5000;
const SHORTEST_STEP_MS = 130;
const LONGEST_STEP_MS = 400;
const LOWEST_PICTURE = 200;
const CAPTION_ROOM = 34;
const KEY_REST_MS = 300;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// The scene's frames, ready to draw. `decoded` has the images of earlier answers, by their text.
async function unpacked({ frames, cells }, decoded) {
  const wanted = new Set([...frames, cells].map((each) => each?.image).filter(Boolean));
  for (const text of decoded.keys()) if (!wanted.has(text)) decoded.delete(text);
  const imageOf = (text) => {
    if (text && !decoded.has(text)) decoded.set(text, createImageBitmap(new Blob([bytesOf(text)], { type: "image/png" })));
    return decoded.get(text);
  };
  const ready = async ({ image, predicted, mistakes }, step) => {
    const images = await Promise.all([imageOf(image), step === cells?.step && imageOf(cells.image)]);
    return { image: images[0], cells: images[1], predicted: bytesOf(predicted), mistakes: bytesOf(mistakes) };
  };
  return Promise.all(frames.map((frame, step) => frame && ready(frame, step)));
}

class Explore {
  constructor(root) {
    this.root = root;
    this.find = (name) => root.querySelector(`.${name}`);
    // Where the probe is: two coordinates on a boundary, or a row's number on a map.
    this.spot = null;
    this.decoded = new Map();
    // A click elsewhere ends Play at the step on show.
    this.outbox = new Outbox(root, () => {
      this.pause();
      if (this.isMoving) this.tell();
    });
    this.listening = new AbortController();
    this.resizes = new ResizeObserver(() => this.layOut());
    this.resizes.observe(root);
    // A notice that comes later moves the picture down without resizing it.
    this.resizes.observe(root.getRootNode().host.closest("[data-testid=stMainBlockContainer]") ?? root);
    this.listen();
  }

  close() {
    this.listening.abort();
    this.resizes.disconnect();
    clearInterval(this.playing);
    clearTimeout(this.resting);
    cancelAnimationFrame(this.frame);
  }

  async receive(data) {
    this.latest = data;
    const frames = await unpacked(data.scene, this.decoded);
    if (this.latest !== data) return;
    const isNew = data.picture !== this.data?.picture;
    if (data.dial.name !== this.dial?.name) {
      this.pause();
      clearTimeout(this.resting);
      this.isMoving = false;
      this.value = null;
    }
    // An answer to an earlier event, or one that comes mid-drag, must not pull the hand back.
    if (this.outbox.isEmpty || isNew) {
      this.spot = data.probe?.spot ?? null;
      this.edits = data.edits;
      this.asked = null;
      if (!this.isMoving) this.value = null;
    }
    Object.assign(this, { data, frames, scene: data.scene, dial: data.dial, view: data.view });
    if (isNew) this.reset();
    this.showChoices();
    this.layOut();
  }

  get isMap() {
    return this.scene.kind === "map";
  }

  // That of the hand's value, or else of the model in use.
  get step() {
    const step = this.dial.values.indexOf(this.value);
    return this.frames[step] ? step : this.dial.step;
  }

  get readySteps() {
    return [...this.frames.keys()].filter((step) => this.frames[step]);
  }

  // The next step that has its frame, in a direction.
  stepBeyond(by) {
    const ready = by > 0 ? this.readySteps : this.readySteps.reverse();
    return ready.find((step) => by * (step - this.step) > 0);
  }

  moveTo(wanted) {
    const step = this.readySteps.reduce((a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a));
    this.isMoving = true;
    this.value = this.dial.values[step];
    this.draw();
  }

  tell(more = {}) {
    clearTimeout(this.resting);
    const turned = this.isMoving && { [this.dial.name]: this.dial.values[this.step] };
    this.outbox.send({ picture: this.data.picture, ...turned, ...more });
    this.isMoving = Boolean(this.playing);
    this.draw();
  }

  choose(dial) {
    if (!dial || dial === (this.asked ?? this.dial.name)) return;
    this.pause();
    this.asked = dial;
    this.tell({ dial });
  }

  probeAt(spot) {
    this.spot = spot;
    this.tell({ probe: spot });
  }

  nudge(by) {
    this.pause();
    this.moveTo(this.stepBeyond(by) ?? this.step);
    clearTimeout(this.resting);
    this.resting = setTimeout(() => this.tell(), KEY_REST_MS);
  }

  // It waits for a frame that is still on its way.
  play() {
    const isOver = () => !this.scene.isLoading && this.stepBeyond(1) === undefined;
    const pause = Math.min(Math.max(PLAY_MS / this.frames.length, SHORTEST_STEP_MS), LONGEST_STEP_MS);
    this.playing = setInterval(() => {
      if (this.frames[this.step + 1] || !this.scene.isLoading) this.moveTo(this.stepBeyond(1) ?? this.step);
      if (isOver()) this.togglePlay();
    }, pause);
    this.moveTo(isOver() ? 0 : this.step);
  }

  pause() {
    clearInterval(this.playing);
    this.playing = null;
  }

  togglePlay() {
    if (!this.playing) return this.play();
    this.pause();
    this.tell();
  }

  click(pixel) {
    this.hover(null);
    const spot = this.picture.spot(pixel);
    if (!spot && !(this.isMap && this.spot)) return;
    if (this.tool === "probe") return this.probeAt(spot ?? null);
    const edit = this.edits.length < this.data.mostEdits && this.editAt(pixel, spot);
    if (!edit) return;
    this.edits = [...this.edits, edit];
    this.tell({ edit });
  }

  editAt(pixel, spot) {
    const { points, looks, range } = this.scene;
    const value = range ? this.find("brush-value").valueAsNumber : this.find("brush-class").selectedIndex;
    const at = this.picture.pointNear(pixel, this.view);
    if (this.tool !== "add" && at === null) return null;
    if (this.tool !== "remove" && !Number.isFinite(value)) return null;
    if (this.tool === "add") return { action: "add", spot, value };
    // The scene may not show this point's last edit yet. A stored edit leaves out a field of 0.
    const row = points.rows[at];
    const last = this.edits.findLast((edit) => edit.action !== "add" && (edit.row ?? 0) === row);
    if (last?.action === "remove") return null;
    if (this.tool === "remove") return { action: "remove", row };
    const lastValue = last && (last.value ?? 0);
    const next = range ? value : ((lastValue ?? points.looks[at]) + 1) % looks.length;
    return next === lastValue ? null : { action: "relabel", row, value: next };
  }

  onPictureKey(event) {
    if (event.key === "Enter") this.click(this.picture.pixelOrCentre(this.spot));
    else if (event.key === "Escape" && this.spot && !this.view.present) this.probeAt(null);
    else if (event.shiftKey && event.key in ARROWS) {
      this.probeAt(this.picture.spotFrom(this.spot, ARROWS[event.key]) ?? this.spot);
      event.preventDefault();
    }
  }

  // Left and right move the dial from anywhere that has no use of its own for them.
  onAnyKey(event) {
    const [by, up] = ARROWS[event.key] ?? [0, 0];
    const focus = event.composedPath()[0];
    const isSlider = focus === this.find("slider");
    const takers = "input, select, textarea, [role=slider], [role=radio], [role=dialog]";
    const isTaken = !this.find("dials").contains(focus) && focus.closest?.(takers);
    if (event.shiftKey || event.altKey || event.metaKey || !(isSlider ? by || up : by && !isTaken)) return;
    event.preventDefault();
    this.nudge(by || up);
  }

  listen() {
    const on = (target, type, act) =>
      target.addEventListener(type, (event) => this.scene && act(event), { signal: this.listening.signal });
    on(this.find("slider"), "input", (event) => {
      this.pause();
      this.moveTo(event.target.valueAsNumber);
    });
    for (const type of ["change", "pointerup"]) on(this.find("slider"), type, () => this.isMoving && this.tell());
    on(this.find("play"), "click", () => this.togglePlay());
    on(this.find("clear"), "click", () => this.probeAt(null));
    // A double-click counts once.
    on(this.find("picture"), "click", (event) => event.detail < 2 && this.click([event.offsetX, event.offsetY]));
    on(this.find("picture"), "pointermove", (event) => this.hover([event.offsetX, event.offsetY]));
    on(this.find("picture"), "pointerleave", () => this.hover(null));
    on(this.find("unchoose"), "click", () => this.probeAt(null));
    on(this.find("picture"), "keydown", (event) => this.onPictureKey(event));
    on(document, "keydown", (event) => this.onAnyKey(event));
    on(window, "resize", () => this.layOut());
    on(this.find("dials"), "click", (event) => this.choose(event.target.dataset.dial));
    on(this.find("tool"), "change", () => this.draw());
  }

  // The stage has no editing, and a map has none.
  get tool() {
    return this.isMap || this.view.present ? "probe" : this.find("tool").value;
  }

  hover(pixel) {
    const tip = this.find("tip");
    const said = pixel && this.isMap && this.picture.describe(pixel, this.frames[this.step]);
    tip.hidden = !said;
    if (!said) return;
    tip.replaceChildren(element("strong", said[0]), element("div", said[1]));
    const { offsetLeft, offsetTop } = this.find("picture");
    const left = Math.min(offsetLeft + pixel[0] + 12, this.root.clientWidth - tip.offsetWidth);
    Object.assign(tip.style, { left: `${left}px`, top: `${offsetTop + pixel[1] + 14}px` });
  }

  reset() {
    const { looks, range, typicalValue } = this.scene;
    this.picture = new (this.isMap ? MapPicture : BoundaryPicture)(this.find("picture"));
    this.root.classList.toggle("map", this.isMap);
    if (this.isMap) return;
    this.find("brush-class").replaceChildren(...(range ? [] : looks).map(({ name }) => element("option", name)));
    this.find("brush-value").value = typicalValue;
    this.root.querySelector("[value=relabel]").textContent = range ? "sets a point to" : "flips a point's class";
  }

  // The buttons stay while the choices do, and so does the focus.
  showChoices() {
    const { choices } = this.dial;
    if (JSON.stringify(choices) === this.choices) return;
    this.choices = JSON.stringify(choices);
    const buttons = choices.map(({ name, label, title }) => {
      const button = Object.assign(element("button", label), { role: "radio", title, ariaLabel: title });
      button.dataset.dial = name;
      return button;
    });
    this.find("dials").replaceChildren(...buttons);
    this.find("dials").hidden = choices.length < 2;
  }

  layOut() {
    if (!this.scene || !this.root.clientWidth) return;
    const { root, find } = this;
    const { present } = this.view;
    root.classList.toggle("present", present);
    const style = getComputedStyle(root);
    const size = parseFloat(style.fontSize) / 14;
    const isNarrow = root.clientWidth < 680 * size;
    root.classList.toggle("narrow", isNarrow);
    this.theme = {
      ink: style.color,
      paper: style.getPropertyValue("--st-background-color"),
      line: style.getPropertyValue("--st-border-color"),
      font: style.fontFamily,
      isDark: style.colorScheme === "dark",
      size,
    };
    find("legend").replaceChildren(...legendItems(this.theme, this.scene, this.view));

    // Room for the longest reading and sentence, so that nothing shifts while the dial moves.
    const longest = (texts) => texts.reduce((a, b) => (b?.length > a.length ? b : a), "");
    const [reading, sentence] = [find("k-now"), find("sentence")];
    reading.style.minWidth = sentence.style.minHeight = 0;
    reading.textContent = longest(this.dial.readings);
    reading.style.minWidth = `${reading.offsetWidth + 6 * size}px`;
    sentence.textContent = longest([...this.frames.keys()].map((step) => this.sentenceAt(step)));
    const holdSentence = () => (sentence.style.minHeight = `${sentence.offsetHeight}px`);
    const isBeside = present && !isNarrow;
    if (!isBeside) holdSentence();

    // The picture takes the height that leaves the dial on screen and, off the stage, a line under it.
    const scrolled = root.getRootNode().host.closest("[data-testid=stMain]")?.scrollTop ?? 0;
    const top = find(isBeside ? "body" : "picture").getBoundingClientRect().top + scrolled;
    const below = find("scrubber").offsetHeight + (present ? (isNarrow ? 130 : 24) * size : CAPTION_ROOM + 8);
    const height = Math.max(LOWEST_PICTURE, window.innerHeight - top - below);
    const sideWidth = present ? 0.34 * root.clientWidth : Math.max(350, 0.3 * root.clientWidth);
    this.picture.fit(this.scene, this.theme, root.clientWidth - (isNarrow ? 0 : sideWidth + 20), height);
    if (isBeside) holdSentence();
    const sideHeight = isBeside ? height - sentence.offsetHeight - 6 * size : Math.min(height, Math.max(this.picture.size[1] + 60, 400));
    find("side").style.height = isNarrow ? "" : `${sideHeight}px`;
    this.draw();
  }

  // The probe's votes at a step, with each row in the place of its number. Null until they have come.
  votesAt(step) {
    const { probe } = this.data;
    // On a map, a click marks its row at once, and the last row's neighbours go.
    const votes = this.spot && (!this.isMap || probe?.spot === this.spot) && probe?.steps[step];
    if (!votes) return null;
    const rows = (numbers = []) => numbers.map((number) => probe.rows[number]);
    return { ...votes, spot: probe.spot, voters: rows(votes.voters), withheld: rows(votes.withheld), listed: rows(probe.listed) };
  }

  // The stage has one sentence: the probe's answer, if there is one.
  sentenceAt(step) {
    const answer = this.view.present && this.spot && this.data.probe?.steps[step]?.answer;
    return answer || this.data.scores.quotes[step]?.sentence;
  }

  draw() {
    if (!this.theme) return;
    const { scene, theme, step, find, dial } = this;
    const votes = this.votesAt(step);
    const { title } = dial.choices.find(({ name }) => name === dial.name);
    const reading = dial.readings[step];
    Object.assign(find("slider"), { max: dial.values.length - 1, value: step, ariaLabel: title, ariaValueText: reading });
    find("k-now").textContent = reading;
    find("scrubber").ariaBusy = Boolean(scene.isLoading);
    find("play").textContent = this.playing ? "Pause" : "Play";
    for (const button of find("dials").children) button.ariaChecked = button.dataset.dial === (this.asked ?? dial.name);
    find("sentence").textContent = this.sentenceAt(step);

    this.drawSide(votes);
    this.picture.draw(theme, this.frames[step], this.view, votes, this.spot);
    cancelAnimationFrame(this.frame);
    if (this.picture.isSettling) this.frame = requestAnimationFrame(() => this.draw());
  }

  drawSide(votes) {
    const { scene, theme, step, find, tool } = this;
    find("brush-class").hidden = scene.range || tool !== "add";
    find("brush-value").hidden = !scene.range || !["add", "relabel"].includes(tool);
    find("clear").hidden = tool !== "probe" || !this.spot;

    const chosen = this.isMap && this.spot && this.picture.about(this.spot, this.frames[step]);
    const isFull = tool !== "probe" && this.edits.length >= this.data.mostEdits;
    let said = scene.hints[tool === "probe" ? "probe" : "edit"];
    if (isFull) said = scene.hints.full;
    else if (votes) said = `${votes.answer} ${votes.details}`;
    else if (chosen) said = chosen[1];
    find("verdict").textContent = said;
    find("bars").replaceChildren(...(votes && !isFull ? tallyRows(theme, scene, votes.tally) : []));
    if (chosen) find("name").textContent = find("name").title = chosen[0];
    find("neighbours").replaceChildren(...(chosen && votes ? neighbourRows(theme, scene, votes) : []));

    const series = chosen && votes && this.data.probe.curve;
    this.root.classList.toggle("has-row", Boolean(chosen));
    this.root.classList.toggle("has-series", Boolean(series));
    this.root.classList.toggle("has-probe", Boolean(this.spot) && !this.isMap);
    if (series) drawSeries(find("series"), theme, scene, series, votes.voters);
    drawCurve(find("curve"), theme, this.data.scores.curve, step);
  }
}

export default mounting(Explore, ".explore");
