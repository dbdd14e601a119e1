// The drawing pad. A stroke is points from 0 to 1, and the server gets them all as the pen lifts.

const PEN = 0.05;
const LEAST_STEP = 0.008;
const pads = new WeakMap();

function drawPad(root, data, tell) {
  const find = (selector) => root.querySelector(selector);
  const canvas = find("canvas");
  // This runs again at each answer, which must not disturb a stroke in progress.
  if (pads.get(canvas)?.id !== data.id) pads.set(canvas, { id: data.id, strokes: [...data.strokes] });
  const pad = pads.get(canvas);

  function draw() {
    const context = canvas.getContext("2d");
    context.setTransform(canvas.width, 0, 0, canvas.height, 0, 0);
    context.clearRect(0, 0, 1, 1);
    Object.assign(context, { lineWidth: PEN, lineCap: "round", lineJoin: "round" });
    for (const stroke of pad.stroke ? [...pad.strokes, pad.stroke] : pad.strokes) {
      context.beginPath();
      // A line of no length isn't drawn, and a tap should leave a dot.
      context.moveTo(stroke[0][0] + 1e-4, stroke[0][1]);
      for (const point of stroke) context.lineTo(...point);
      context.stroke();
    }
    const isBlank = !pad.strokes.length;
    find(".hint").hidden = !isBlank || Boolean(pad.stroke);
    find(".undo").disabled = find(".erase").disabled = isBlank;
  }

  function send(strokes) {
    Object.assign(pad, { strokes, stroke: null });
    draw();
    tell({ id: pad.id, strokes });
  }

  function pointOf(event) {
    const box = canvas.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    return shares.map((share) => Number(Math.min(1, Math.max(0, share)).toFixed(3)));
  }

  canvas.onpointerdown = (event) => {
    if (!event.isPrimary || event.button || pad.strokes.length >= data.mostStrokes) return;
    canvas.setPointerCapture(event.pointerId);
    pad.stroke = [pointOf(event)];
    draw();
  };
  canvas.onpointermove = (event) => {
    if (!event.isPrimary || !pad.stroke || pad.stroke.length >= data.mostPoints) return;
    const [[x, y], [lastX, lastY]] = [pointOf(event), pad.stroke.at(-1)];
    if (Math.hypot(x - lastX, y - lastY) < LEAST_STEP) return;
    pad.stroke.push([x, y]);
    draw();
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (event.isPrimary && pad.stroke) send([...pad.strokes, pad.stroke]);
  };
  find(".undo").onclick = () => send(pad.strokes.slice(0, -1));
  find(".erase").onclick = () => send([]);

  find("img").src = data.picture;
  find(".caption").textContent = `What the model gets: ${data.side} × ${data.side} pixels`;
  draw();
}

export default drawing(drawPad, ".pad");
