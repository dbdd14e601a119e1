// Beside the picture: the small elbow curve, the probe's tally and neighbours, and the legend.
// Users' text only ever goes in through textContent or onto a canvas.

const GREY = { colour: "#868c96", shape: "circle" };

function drawCurve(canvas, theme, ks, curve, step) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pen = penFor(canvas, theme, width, height);
  const left = 8 + Math.max(...curve.ticks.map(([, text]) => pen.measureText(text).width));
  const [top, bottom] = [24 * theme.size, height - 18 * theme.size];
  const across = (k) => left + ((width - left - 12) * Math.log(k)) / (Math.log(ks.at(-1)) || 1);
  const up = (score) => bottom - ((bottom - top) * (score - curve.low)) / (curve.high - curve.low);

  for (const [value, text] of curve.ticks) {
    write(pen, text, left - 6, up(value), "right");
    trace(pen, [[left, up(value)], [width - 12, up(value)]]);
    stroke(pen, theme.line, 1);
  }
  for (const k of [1, 2, 5, 10, 20, 50, 100, 200, 500].filter((k) => k <= ks.at(-1))) {
    write(pen, k === 1 ? "K=1" : k, across(k), height, "center", "bottom");
  }
  trace(pen, [[across(ks[step]), top], [across(ks[step]), bottom]]);
  stroke(pen, theme.ink, 1);

  write(pen, curve.label, 0, 2, "left", "top");
  let keyEnd = width;
  for (const { name, colour, scores } of curve.lines) {
    const corners = ks.map((k, at) => [across(k), up(scores[at])]);
    trace(pen, corners.filter((_, at) => scores[at] !== null));
    stroke(pen, colour, 2 * theme.size);
    if (scores[step] !== null) drawMark(pen, theme, corners[step], 4.5 * theme.size, { colour, shape: "circle" });
    pen.fillStyle = theme.ink;
    write(pen, name, keyEnd, 2, "right", "top");
    keyEnd -= pen.measureText(name).width + 4;
    trace(pen, [[keyEnd - 14, 8 * theme.size], [keyEnd, 8 * theme.size]]);
    stroke(pen, colour, 3);
    keyEnd -= 24;
  }
}

function element(tag, text = "", style = {}, className = "") {
  const made = Object.assign(document.createElement(tag), { textContent: text, className });
  Object.assign(made.style, style);
  return made;
}

function swatch(theme, look, isHollow = false, isRinged = false) {
  const side = 17 * theme.size;
  const canvas = element("canvas", "", { width: `${side}px`, height: `${side}px` });
  const [pen, centre] = [penFor(canvas, theme, side, side), [side / 2, side / 2]];
  drawMark(pen, theme, centre, side * (isRinged ? 0.2 : 0.3), look, isHollow);
  if (isRinged) drawRing(pen, centre, side * 0.43, theme.ink, 1.3);
  return canvas;
}

function tallyRows(theme, scene, tally) {
  return tally.flatMap(({ look, name, share, text }) => {
    const shown = scene.looks[look] ?? { name, colour: GREY.colour };
    return [
      look === undefined ? element("span") : swatch(theme, shown),
      element("span", shown.name),
      element("div", "", { width: `${100 * share}%`, background: shown.colour }, "bar"),
      element("span", text),
    ];
  });
}

function neighbourRows(theme, scene, probe, step) {
  const seated = probe.seated[step];
  const rows = probe.listed.slice(0, seated).map(({ name, target, distance }, at) => {
    const row = element("li");
    row.title = `${name}\n${target}, ${distance} away`;
    row.append(swatch(theme, scene.looks[probe.looks[at]]), element("span", name), element("small", target));
    return row;
  });
  return seated > rows.length ? [...rows, element("li", `And ${seated - rows.length} more.`)] : rows;
}

function legendItems(theme, scene, view) {
  const item = (...parts) => {
    const made = element("span");
    made.append(...parts);
    return made;
  };
  const background = `linear-gradient(to right, ${scene.looks.map((look) => look.colour)})`;
  const targets = scene.range
    ? [item(scene.range[0], element("span", "", { background }, "ramp"), scene.range[1])]
    : scene.looks.map((look) => item(swatch(theme, look), look.name));
  const classes = element("div", "", {}, "classes");
  classes.append(element("strong", scene.target), ...targets);
  const mistake = item(swatch(theme, GREY, false, true), scene.mistakeName);
  if (scene.kind === "map") {
    if (!scene.range) mistake.append(`, ringed in its ${view.labels === "true" ? "predicted" : "true"} colour`);
    return [classes, mistake];
  }
  return [
    classes,
    item(swatch(theme, GREY), "training"),
    item(swatch(theme, GREY, true), "test"),
    mistake,
    item(scene.range ? "faint: no data" : "faint: close vote"),
  ];
}
