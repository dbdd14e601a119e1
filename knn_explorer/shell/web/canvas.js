// The canvas. A point is [across, up, class], and the server hears of them only when they are used.

const PIXELS_A_UNIT = 90;
const MARK = 0.1;
const STEP = 0.2;
const ERASER = -1;
// Each shape's number of corners, and the angle of the first in turns.
const POLYGONS = {
  circle: [16, 0], square: [4, 1 / 8], "triangle-up": [3, 1 / 4], diamond: [4, 0], "triangle-down": [3, -1 / 4],
};
const states = new WeakMap();

function drawCanvas(root, data, tell) {
  const find = (selector) => root.querySelector(selector);
  const canvas = find("canvas");
  // Points not yet used stay in the tab, so that closing the dialog or a reload loses none.
  const slot = `painting ${data.id}`;
  if (states.get(canvas)?.slot !== slot) {
    const points = JSON.parse(sessionStorage.getItem(slot)) ?? data.points;
    states.set(canvas, { slot, points, earlier: [], tool: 0, brush: null, last: null });
  }
  const state = states.get(canvas);
  const radius = () => Number(find(".brush").value);

  function draw() {
    const context = canvas.getContext("2d");
    context.setTransform(PIXELS_A_UNIT, 0, 0, -PIXELS_A_UNIT, 0, canvas.height);
    context.clearRect(0, 0, data.width, data.height);
    for (const [x, y, at] of state.points) {
      const [corners, first] = POLYGONS[data.classes[at].shape];
      const size = MARK * (1 + 1 / corners);
      context.beginPath();
      for (let corner = 0; corner < corners; corner++) {
        const angle = 2 * Math.PI * (first + corner / corners);
        context.lineTo(x + size * Math.cos(angle), y + size * Math.sin(angle));
      }
      context.fillStyle = data.classes[at].colour;
      context.fill();
    }
    if (state.brush) {
      Object.assign(context, { lineWidth: 0.03, strokeStyle: data.classes[state.tool]?.colour ?? "#868c96" });
      context.beginPath();
      context.arc(...state.brush, radius(), 0, 2 * Math.PI);
      context.stroke();
    }
  }

  function refresh() {
    const { points } = state;
    const used = new Set(points.map(([, , at]) => at));
    for (const button of find(".tools").children) {
      const at = Number(button.value);
      button.setAttribute("aria-pressed", at === state.tool);
      // Classes are offered in turn, so that each has the same colour here as on the pages.
      button.hidden = at > Math.max(0, state.tool - 1, ...used) + 1;
    }
    const count = `${points.length.toLocaleString("en")} point${points.length === 1 ? "" : "s"}`;
    find(".status").textContent =
      !points.length ? "Drag on the canvas to paint."
      : used.size < 2 ? `${count}. Now paint another class.`
      : points.length < data.least ? `${count}. Paint at least ${data.least}.`
      : `${count} of ${used.size} classes${points.length >= data.most ? ", the limit" : ""}.`;
    find(".use").disabled = used.size < 2 || points.length < data.least;
    find(".undo").disabled = !state.earlier.length;
    find(".clear").disabled = !points.length;
    draw();
  }

  function keep(points) {
    state.points = points;
    sessionStorage.setItem(slot, JSON.stringify(points));
    refresh();
  }

  function dab([x, y]) {
    if (state.tool === ERASER) {
      const reach = radius() + MARK;
      state.points = state.points.filter(([a, b]) => Math.hypot(a - x, b - y) > reach);
      return;
    }
    const [away, angle] = [radius() * Math.sqrt(Math.random()), 2 * Math.PI * Math.random()];
    const [a, b] = [x + away * Math.cos(angle), y + away * Math.sin(angle)];
    const isInside = a >= 0 && a <= data.width && b >= 0 && b <= data.height;
    if (isInside && state.points.length < data.most) state.points.push([a, b, state.tool]);
  }

  function spotOf(event) {
    const box = canvas.getBoundingClientRect();
    const [across, up] = [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height];
    return [across * data.width, up * data.height];
  }

  canvas.onpointerdown = (event) => {
    if (!event.isPrimary || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    state.earlier.push([...state.points]);
    dab((state.brush = state.last = spotOf(event)));
    draw();
  };
  canvas.onpointermove = (event) => {
    if (!event.isPrimary) return;
    const [x, y] = (state.brush = spotOf(event));
    // Dabs are spaced by distance, so a quick hand paints as densely as a slow one.
    while (state.last) {
      const [a, b] = state.last;
      const share = STEP / Math.hypot(x - a, y - b);
      if (share > 1) break;
      dab((state.last = [a + share * (x - a), b + share * (y - b)]));
    }
    draw();
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (!event.isPrimary || !state.last) return;
    state.last = null;
    keep(state.points);
  };
  canvas.onpointerleave = () => {
    state.brush = null;
    draw();
  };
  find(".undo").onclick = () => keep(state.earlier.pop());
  find(".clear").onclick = () => {
    state.earlier.push(state.points);
    keep([]);
  };
  find(".use").onclick = () => {
    sessionStorage.removeItem(slot);
    tell({ points: state.points });
  };

  function toolButton(label, at, colour) {
    const button = Object.assign(document.createElement("button"), { textContent: label, value: at });
    if (colour) button.style.setProperty("--tool", colour);
    button.onclick = () => {
      state.tool = at;
      refresh();
    };
    return button;
  }

  const classes = data.classes.map(({ name, colour }, at) => toolButton(`Class ${name}`, at, colour));
  find(".tools").replaceChildren(...classes, toolButton("Eraser", ERASER));
  Object.assign(canvas, { width: data.width * PIXELS_A_UNIT, height: data.height * PIXELS_A_UNIT });
  refresh();
}

export default drawing(drawCanvas, ".painting");
