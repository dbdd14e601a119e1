// The threshold's slider, counts and curves. Dragging only redraws; the server hears of adoption.
// A step is a threshold in percent. Step 0 flags every row, and the last step none.

const BOX = { width: 200, height: 250, left: 36, right: 192, top: 22, bottom: 213 };
const percent = (share) => (Number.isNaN(share) ? "–" : `${Math.round(100 * share)}%`);

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Draws a curve, and returns a function that moves its dot to a step.
function plot(svg, { title, across, points, guide, low = 0, top = 1, tick = percent }) {
  const { width, height, left, right, bottom } = BOX;
  const x = (share) => left + share * (right - left);
  const y = (value) => bottom - ((value - low) / (top - low)) * (bottom - BOX.top);
  const line = (some) => some.filter(([, up]) => !Number.isNaN(up)).map(([a, b]) => `${x(a)},${y(b)}`).join(" ");
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  add(svg, "text", { x: left, y: 13, "font-weight": 600 }, title);
  add(svg, "text", { x: x(0.5), y: height - 5, "text-anchor": "middle" }, across);
  add(svg, "rect", { class: "frame", x: left, y: BOX.top, width: right - left, height: bottom - BOX.top });
  for (const [at, anchor] of [[0, "start"], [0.5, "middle"], [1, "end"]]) {
    const level = low + at * (top - low);
    add(svg, "text", { x: x(at), y: bottom + 15, "text-anchor": anchor }, percent(at));
    add(svg, "text", { x: left - 4, y: y(level) + 4, "text-anchor": "end" }, tick(level));
  }
  add(svg, "polyline", { class: "guide", points: line(guide) });
  add(svg, "polyline", { class: "curve", points: line(points) });
  const dot = add(svg, "circle", { r: 6 });
  return (step) => {
    const [a, b] = points[step];
    dot.style.display = Number.isNaN(b) ? "none" : "";
    dot.setAttribute("cx", x(a));
    dot.setAttribute("cy", y(b || 0));
  };
}

function plots(find, { hits, falseAlarms, scores, baseline, scoreName, isPercent }) {
  const recall = (step) => hits[step] / hits[0];
  const precision = (step) => hits[step] / (hits[step] + falseAlarms[step]);
  const level = (value) => [[0, value], [1, value]];
  const each = (point) => hits.map((_, step) => point(step));
  const short = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 2 });
  const [least, most] = [Math.min(baseline, ...scores), Math.max(baseline, ...scores)];
  const room = 0.08 * (most - least) || 0.05;
  return [
    plot(find("score"), {
      title: scoreName,
      across: "Threshold",
      points: each((step) => [step / 100, scores[step - 1] ?? NaN]),
      guide: level(baseline),
      low: Math.max(0, least - room),
      top: isPercent ? Math.min(1, most + room) : most + room,
      tick: isPercent ? percent : short,
    }),
    plot(find("roc"), {
      title: "ROC: recall",
      across: "False alarm rate",
      points: each((step) => [falseAlarms[step] / falseAlarms[0] || 0, recall(step) || 0]),
      guide: [[0, 0], [1, 1]],
    }),
    plot(find("precision"), {
      title: "Precision",
      across: "Recall",
      points: each((step) => [recall(step) || 0, precision(step)]),
      guide: level(precision(0)),
    }),
  ];
}

function fillCounts(body, { hits, falseAlarms }, now) {
  const count = (rows) => rows.toLocaleString("en");
  const lines = {
    Caught: (step) => count(hits[step]),
    Missed: (step) => count(hits[0] - hits[step]),
    "False alarms": (step) => count(falseAlarms[step]),
    Recall: (step) => percent(hits[step] / hits[0]),
    Precision: (step) => percent(hits[step] / (hits[step] + falseAlarms[step])),
  };
  body.replaceChildren();
  for (const [name, cell] of Object.entries(lines)) {
    const row = add(body, "tr");
    add(row, "th", { scope: "row" }, name);
    for (const step of [hits.length - 1, now, 0]) add(row, "td", {}, cell(step));
  }
}

function drawThreshold(root, data, tell) {
  const find = (name) => root.querySelector(`.${name}`);
  const slider = find("share");
  // The same curve keeps the handle where the hand left it.
  if (root.dataset.id !== data.id) slider.value = data.start;
  root.dataset.id = data.id;
  root.classList.toggle("present", data.present);
  find("rule").textContent = `Flag “${data.label}” from `;
  const shown = add(find("rule"), "output");
  const dots = plots(find, data);

  function draw() {
    const step = slider.valueAsNumber;
    shown.textContent = `${step}%`;
    find("now").textContent = `From ${step}%`;
    find("verdict").textContent = data.verdicts[step];
    find("adopt").textContent = `${step === data.inUse ? "Using" : "Use"} ${step}%`;
    find("adopt").disabled = step === data.inUse;
    find("adopt").classList.toggle("better", data.better.includes(step));
    fillCounts(root.querySelector("tbody"), data, step);
    for (const move of dots) move(step);
  }

  slider.oninput = draw;
  if (data.present) slider.focus({ preventScroll: true });
  find("advised").hidden = data.advised === null;
  find("advised").textContent = `Try ${data.advised}%`;
  find("advised").onclick = () => {
    slider.value = data.advised;
    draw();
  };
  find("drop").hidden = !data.hasThreshold;
  find("drop").onclick = () => tell({ id: data.id, step: null });
  find("adopt").onclick = () => tell({ id: data.id, step: slider.valueAsNumber });
  draw();
}

export default drawing(drawThreshold, ".threshold");
