// Beside the picture: the score's curve, the probe's tally, neighbours and series, and the legend.
// Users' text only ever goes in through textContent or onto a canvas.

const GREY = { colour: "#868c96", shape: "circle" };

function drawCurve(canvas, theme, curve, step) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pen = penFor(canvas, theme, width, height);
  const left = 8 + Math.max(...curve.ticks.map(([, text]) => pen.measureText(text).width));
  const [top, bottom] = [24 * theme.size, height - 18 * theme.size];
  const across = (place) => left + (width - left - 12) * place;
  const up = (score) => bottom - ((bottom - top) * (score - curve.low)) / (curve.high - curve.low);

  for (const [value, text] of curve.ticks) {
    write(pen, text, left - 6, up(value), "right");
    trace(pen, [[left, up(value)], [width - 12, up(value)]]);
    stroke(pen, theme.line, 1);
  }
  let freeFrom = -Infinity;
  for (const [place, text] of curve.marks) {
    const half = pen.measureText(text).width / 2;
    const centre = Math.min(across(place), width - half);
    if (centre - half < freeFrom) continue;
    write(pen, text, centre, height, "center", "bottom");
    freeFrom = centre + half + 4;
  }
  trace(pen, [top, bottom].map((end) => [across(curve.places[step]), end]));
  stroke(pen, theme.ink, 1);

  write(pen, curve.label, 0, 2, "left", "top");
  let keyEnd = width;
  for (const { name, colour, scores } of curve.lines) {
    const corners = curve.places.map((place, at) => [across(place), up(scores[at])]);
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

// A row of a series table, in ink, over those of its voters that have a curve.
function drawSeries(canvas, theme, scene, own, voters) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pen = penFor(canvas, theme, width, height);
  const line = (curve, colour, thickness) => {
    const corners = curve.map((value, at) => [(width * at) / (curve.length - 1), 2 + (height - 4) * (1 - value)]);
    trace(pen, corners.filter((_, at) => curve[at] !== null));
    stroke(pen, colour, thickness * theme.size);
  };
  const drawn = voters.filter(({ curve }) => curve);
  pen.globalAlpha = Math.max(0.25, 0.9 / drawn.length ** 0.3);
  for (const { curve, look } of drawn) line(curve, scene.looks[look].colour, 1);
  pen.globalAlpha = 1;
  line(own, theme.ink, 1.8);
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

// Nearest first. A row that is held out with the chosen one keeps its place, though it has no vote.
function neighbourRows(theme, scene, { listed, voters, withheld }) {
  const shown = listed.filter((row) => voters.includes(row) || withheld.includes(row));
  const items = shown.map((row) => {
    const isWithheld = withheld.includes(row);
    const item = element("li", "", {}, isWithheld ? "withheld" : "voter");
    item.title = `${row.name}\n${row.target}, ${row.distance} away`;
    const aside = element("small", isWithheld ? "held out too: no vote" : row.target);
    item.append(swatch(theme, scene.looks[row.look], isWithheld), element("span", row.name), aside);
    return item;
  });
  const more = voters.filter((row) => !shown.includes(row)).length;
  return more ? [...items, element("li", `And ${more} more.`)] : items;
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
  const items = [classes];
  if (view.points === "all") items.push(item(swatch(theme, GREY), "training"), item(swatch(theme, GREY, true), "test"));
  if (view.points !== "none") items.push(mistake);
  if (!view.present) items.push(item(scene.range ? "faint: no data" : "faint: close vote"));
  return items;
}
