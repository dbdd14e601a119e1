// Marker shapes, under Plotly's names, so that a class looks the same on every page.

function ring(corners, turn, radii) {
  return Array.from({ length: corners }, (_, at) => {
    const angle = turn + (2 * Math.PI * at) / corners;
    const radius = radii[at % radii.length];
    return [radius * Math.sin(angle), -radius * Math.cos(angle)];
  });
}

function turned(outline, angle) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return outline.map(([x, y]) => [x * cos - y * sin, x * sin + y * cos]);
}

const ARM = [[-0.42, -1.2], [0.42, -1.2], [0.42, -0.42]];
const CROSS = [0, 1, 2, 3].flatMap((quarter) => turned(ARM, (quarter * Math.PI) / 2));
const OUTLINES = {
  circle: ring(14, 0, [1]),
  square: ring(4, Math.PI / 4, [1.25]),
  diamond: ring(4, 0, [1.3]),
  "triangle-up": ring(3, 0, [1.35]),
  "triangle-right": ring(3, Math.PI / 2, [1.35]),
  "triangle-down": ring(3, Math.PI, [1.35]),
  "triangle-left": ring(3, -Math.PI / 2, [1.35]),
  pentagon: ring(5, 0, [1.15]),
  star: ring(10, 0, [1.45, 0.65]),
  cross: CROSS,
  x: turned(CROSS, Math.PI / 4),
};

function trace(pen, corners) {
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(x, y);
}

function stroke(pen, colour, width) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

// A training point is solid, and a test point is hollow.
function drawMark(pen, theme, [x, y], radius, { colour, shape, edge }, isHollow) {
  trace(pen, OUTLINES[shape].map(([dx, dy]) => [x + radius * dx, y + radius * dy]));
  pen.closePath();
  pen.fillStyle = isHollow ? theme.paper : colour;
  pen.fill();
  stroke(pen, isHollow ? colour : (edge ?? theme.paper), radius * (isHollow ? 0.45 : 0.2));
}

function drawRing(pen, [x, y], radius, colour, width) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  stroke(pen, colour, width);
}

// From a probe to its neighbours. The lines of those that tie for the last votes are dashed.
function drawLinks(pen, theme, centre, neighbours, { firstTied, weights }) {
  pen.globalAlpha = neighbours.length > 60 ? 0.3 : 0.8;
  const width = theme.size * (neighbours.length > 20 ? 1 : 1.6);
  neighbours.forEach((pixel, at) => {
    pen.setLineDash(at < firstTied ? [] : [3, 3]);
    trace(pen, [centre, pixel]);
    // A line is as wide as its weight, within what can be seen.
    stroke(pen, theme.ink, width * Math.min(Math.max(weights[at], 0.15), 5));
  });
  pen.globalAlpha = 1;
  pen.setLineDash([]);
}

function write(pen, text, x, y, align, baseline = "middle") {
  pen.textAlign = align;
  pen.textBaseline = baseline;
  pen.fillText(text, x, y);
}

// A cleared canvas, sharp on any screen, that is drawn on in CSS pixels.
function penFor(canvas, theme, width, height) {
  const density = window.devicePixelRatio;
  canvas.width = Math.round(width * density);
  canvas.height = Math.round(height * density);
  const pen = canvas.getContext("2d");
  pen.scale(density, density);
  pen.font = `${12.5 * theme.size}px ${theme.font}`;
  pen.fillStyle = theme.ink;
  pen.lineJoin = "round";
  return pen;
}

function bytesOf(base64) {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}
