// Explore's state and its controls. Moving K only redraws; the server hears on release.

const PLAY_MS = 130;
const LOWEST_PICTURE = 200;
const KEY_REST_MS = 300;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

async function imageOf(base64) {
  return createImageBitmap(new Blob([bytesOf(base64)], { type: "image/png" }));
}

async function unpacked(scene) {
  const images = await Promise.all((scene.frames ?? []).map(imageOf));
  return { ...scene, images, predicted: bytesOf(scene.predicted), mistakes: bytesOf(scene.mistakes) };
}

class Explore {
  constructor(root) {
    this.root = root;
    this.find = (name) => root.querySelector(`.${name}`);
    this.tool = "probe";
    // Where the probe is: two coordinates on a boundary, or a row's number on a map.
    this.spot = null;
    // A click elsewhere ends Play at the K on show.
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
    const scene = data.scene.id === this.scene?.id ? this.scene : await unpacked(data.scene);
    const cells = data.cells && (await imageOf(data.cells));
    if (this.latest !== data) return;
    // An answer to an earlier event, or one that comes mid-drag, must not pull the hand back.
    if (this.outbox.isEmpty || data.picture !== this.data?.picture) {
      this.spot = data.probe?.spot ?? null;
      this.edits = data.edits;
      if (!this.isMoving) this.k = data.k;
    }
    const isNew = data.picture !== this.data?.picture;
    Object.assign(this, { data, scene, view: { ...data.view, cells } });
    if (isNew) this.reset();
    this.layOut();
  }

  get isMap() {
    return this.scene.kind === "map";
  }

  get step() {
    return Math.max(0, this.scene.ks.findLastIndex((k) => k <= this.k));
  }

  moveTo(step) {
    const { ks } = this.scene;
    this.isMoving = true;
    this.k = ks[Math.min(Math.max(step, 0), ks.length - 1)];
    this.draw();
  }

  tell(more = {}) {
    clearTimeout(this.resting);
    this.outbox.send({ picture: this.data.picture, ...(this.isMoving && { k: this.k }), ...more });
    this.isMoving = Boolean(this.playing);
    this.draw();
  }

  probeAt(spot) {
    this.spot = spot;
    this.tell({ probe: spot });
  }

  nudge(by) {
    this.pause();
    this.moveTo(this.step + by);
    clearTimeout(this.resting);
    this.resting = setTimeout(() => this.tell(), KEY_REST_MS);
  }

  play() {
    const last = () => this.scene.ks.length - 1;
    this.playing = setInterval(() => {
      this.moveTo(this.step + 1);
      if (this.step === last()) this.togglePlay();
    }, PLAY_MS);
    this.moveTo(this.step === last() ? 0 : this.step);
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
    else if (event.key === "Escape" && this.spot) this.probeAt(null);
    else if (event.shiftKey && event.key in ARROWS) {
      this.probeAt(this.picture.spotFrom(this.spot, ARROWS[event.key]) ?? this.spot);
      event.preventDefault();
    }
  }

  // Left and right move K from anywhere that has no use of its own for them.
  onAnyKey(event) {
    const [by, up] = ARROWS[event.key] ?? [0, 0];
    const focus = event.composedPath()[0];
    const isSlider = focus === this.find("k");
    const isTaken = focus.closest?.("input, select, textarea, [role=slider], [role=radio], [role=dialog]");
    if (event.shiftKey || event.altKey || event.metaKey || !(isSlider ? by || up : by && !isTaken)) return;
    event.preventDefault();
    this.nudge(by || up);
  }

  listen() {
    const on = (target, type, act) =>
      target.addEventListener(type, (event) => this.scene && act(event), { signal: this.listening.signal });
    on(this.find("k"), "input", (event) => {
      this.pause();
      this.moveTo(event.target.valueAsNumber);
    });
    for (const type of ["change", "pointerup"]) on(this.find("k"), type, () => this.isMoving && this.tell());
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
    on(this.find("modes"), "click", (event) => {
      this.tool = event.target.dataset.tool ?? this.tool;
      this.draw();
    });
  }

  hover(pixel) {
    const tip = this.find("tip");
    const said = pixel && this.isMap && this.picture.describe(pixel, this.step);
    tip.hidden = !said;
    if (!said) return;
    tip.replaceChildren(element("strong", said[0]), element("div", said[1]));
    const left = Math.min(pixel[0] + 12, this.root.clientWidth - tip.offsetWidth);
    Object.assign(tip.style, { left: `${left}px`, top: `${pixel[1] + 14}px` });
  }

  reset() {
    const { looks, range, typicalValue } = this.scene;
    this.picture = new (this.isMap ? MapPicture : BoundaryPicture)(this.find("picture"));
    this.root.classList.toggle("map", this.isMap);
    if (this.isMap) {
      this.tool = "probe";
      return;
    }
    this.find("brush-class").replaceChildren(...(range ? [] : looks).map(({ name }) => element("option", name)));
    this.find("brush-value").value = typicalValue;
    this.root.querySelector("[data-tool=relabel]").textContent = range ? "Set" : "Flip";
  }

  layOut() {
    if (!this.scene || !this.root.clientWidth) return;
    const { root, find } = this;
    const isNarrow = root.clientWidth < 680;
    root.classList.toggle("present", this.view.present);
    root.classList.toggle("narrow", isNarrow);
    const style = getComputedStyle(root);
    this.theme = {
      ink: style.color,
      paper: style.getPropertyValue("--st-background-color"),
      line: style.getPropertyValue("--st-border-color"),
      font: style.fontFamily,
      size: Number(style.getPropertyValue("--size")),
    };
    find("legend").replaceChildren(...legendItems(this.theme, this.scene, this.view));

    // Room for the longest sentence, so that the picture holds still while K moves.
    const sentence = find("sentence");
    sentence.style.minHeight = 0;
    sentence.textContent = this.data.scores.sentences.reduce((a, b) => (a.length > b.length ? a : b));
    sentence.style.minHeight = `${sentence.offsetHeight}px`;

    // The picture takes the height that leaves the K control, and a line under it, on screen.
    const scrolled = root.getRootNode().host.closest("[data-testid=stMain]")?.scrollTop ?? 0;
    const top = find("body").getBoundingClientRect().top + scrolled;
    const height = Math.max(LOWEST_PICTURE, window.innerHeight - top - 78);
    const sideWidth = Math.max(350, 0.3 * root.clientWidth);
    this.picture.fit(this.scene, this.theme, root.clientWidth - (isNarrow ? 0 : sideWidth + 20), height);
    find("side").style.height = isNarrow ? "" : `${Math.min(height, Math.max(this.picture.size[1], 400))}px`;
    this.draw();
  }

  draw() {
    if (!this.theme) return;
    const { scene, theme, step, find, tool } = this;
    // On a map, a click marks its row at once, and the last row's neighbours go.
    const probe = this.spot && (!this.isMap || this.data.probe?.spot === this.spot) ? this.data.probe : null;
    const k = scene.ks[step];
    Object.assign(find("k"), { max: scene.ks.length - 1, value: step, ariaValueText: `K=${k}` });
    find("k-now").textContent = `K = ${k}`;
    find("play").textContent = this.playing ? "Pause" : "Play";
    find("sentence").textContent = this.data.scores.sentences[step];

    for (const button of find("modes").children) button.ariaPressed = button.dataset.tool === tool;
    find("brush-class").hidden = scene.range || tool !== "add";
    find("brush-value").hidden = !scene.range || !["add", "relabel"].includes(tool);
    find("clear").hidden = tool !== "probe" || !this.spot;

    const isFull = tool !== "probe" && this.edits.length >= this.data.mostEdits;
    const showsTally = probe && !isFull;
    find("verdict").textContent = showsTally ? probe.verdicts[step] : scene.hints[isFull ? "full" : tool];
    find("bars").replaceChildren(...(showsTally ? tallyRows(theme, scene, probe.tallies[step]) : []));
    const chosen = this.isMap && this.spot && this.picture.about(this.spot, step);
    this.root.classList.toggle("has-row", Boolean(chosen));
    this.root.classList.toggle("has-probe", Boolean(probe) && !this.isMap);
    if (chosen) {
      find("name").textContent = find("name").title = chosen[0];
      if (!probe) find("verdict").textContent = chosen[1];
    }
    find("neighbours").replaceChildren(...(chosen && probe ? neighbourRows(theme, scene, probe, step) : []));

    this.picture.draw(theme, step, this.view, probe, this.spot);
    drawCurve(find("curve"), theme, scene.ks, this.data.scores.curve, step);
    cancelAnimationFrame(this.frame);
    if (this.picture.isSettling) this.frame = requestAnimationFrame(() => this.draw());
  }
}

export default mounting(Explore, ".explore");
