// The map of the rows, in one panel for each distance. A spot on it is a row's number.

const SETTLE_MS = 700;
const PANEL_GAP = 10;
const CLICK_REACH = 16;
const MOST_GROUP_NAMES = 14;

class MapPicture {
  constructor(canvas) {
    this.canvas = canvas;
  }

  fit(scene, theme, width, mostHeight) {
    const { panels } = scene;
    const each = (width - PANEL_GAP * (panels.length - 1)) / panels.length;
    const top = panels.length > 1 ? 20 * theme.size : 0;
    const height = Math.min(mostHeight, top + 1.5 * each);
    this.plots = panels.map((_, at) => ({ left: at * (each + PANEL_GAP), top, width: each, height: height - top }));
    this.size = [width, height];
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });

    // The same rows glide to a new layout, so that the eye can follow them.
    const earlier = this.scene;
    if (earlier && earlier.layout !== scene.layout) {
      const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
      const isAlike = earlier.panels.length === panels.length && `${earlier.rows}` === `${scene.rows}`;
      this.glide = isAlike && !isStill ? { from: earlier.panels, start: performance.now() } : null;
    }
    this.scene = scene;
  }

  get isSettling() {
    return Boolean(this.glide);
  }

  pixel([across, up], panel) {
    const { left, top, width, height } = this.plots[panel];
    return [left + 12 + (width - 24) * across, top + 12 + (height - 24) * (1 - up)];
  }

  // The position of the row that `cost` finds least, from its offset to the pixel, or null.
  rowNear([px, py], cost, least = Infinity, panels = this.plots.keys()) {
    let nearest = null;
    for (const panel of panels) {
      this.scene.panels[panel].spots.forEach((spot, at) => {
        const [x, y] = this.pixel(spot, panel);
        const own = cost(x - px, py - y);
        if (own < least) [nearest, least] = [at, own];
      });
    }
    return nearest;
  }

  spot(pixel) {
    return this.scene.rows[this.rowNear(pixel, Math.hypot, CLICK_REACH)] ?? null;
  }

  // The nearest row in the arrow's direction.
  spotFrom(row, [dx, dy]) {
    const ahead = (x, y) => (x * dx + y * dy > Math.abs(x * dy - y * dx) ? Math.hypot(x, y) : Infinity);
    return this.scene.rows[this.rowNear(this.pixelOrCentre(row), ahead, Infinity, [this.plots.length - 1])] ?? null;
  }

  pixelOrCentre(row) {
    const panel = this.plots.length - 1;
    const at = row ? this.scene.rows.indexOf(row) : this.rowNear(this.pixel([0.5, 0.5], panel), Math.hypot, Infinity, [panel]);
    return this.pixel(this.scene.panels[panel].spots[at] ?? [0.5, 0.5], panel);
  }

  describe(pixel, frame) {
    return this.about(this.spot(pixel), frame);
  }

  // A row's name and a line on its target, or null if it isn't on the map.
  about(row, { predicted, mistakes }) {
    const { rows, names, targets, looks, range } = this.scene;
    const at = rows.indexOf(row);
    if (at < 0) return null;
    const wrong = range ? this.scene.mistakeName : `predicted as ${looks[predicted[at]].name}`;
    return [names[at], mistakes[at] ? `${targets[at]}, ${wrong}` : targets[at]];
  }

  draw(theme, frame, view, votes, row) {
    const pen = penFor(this.canvas, theme, ...this.size);
    const share = this.glide ? Math.min((performance.now() - this.glide.start) / SETTLE_MS, 1) : 1;
    if (share === 1) this.glide = null;
    const eased = share * share * (3 - 2 * share);
    const chosen = this.scene.rows.indexOf(row);
    this.scene.panels.forEach(({ title, spots, groups }, panel) => {
      const { left, top, width, height } = this.plots[panel];
      const from = this.glide?.from[panel].spots ?? spots;
      const pixels = spots.map((to, at) => this.pixel(to.map((end, i) => end * eased + from[at][i] * (1 - eased)), panel));
      const radius = theme.size * Math.min(5.5, Math.max(2, 0.24 * Math.sqrt((width * height) / spots.length)));
      pen.beginPath();
      pen.roundRect(left + 0.5, top + 0.5, width - 1, height - 1, 8);
      stroke(pen, theme.line, 1);
      pen.fillStyle = theme.ink;
      pen.font = `600 ${13.5 * theme.size}px ${theme.font}`;
      if (top) write(pen, title, left + width / 2, 1, "center", "top");

      pen.globalAlpha = chosen < 0 ? 1 : 0.3;
      this.drawRows(pen, theme, frame, view, pixels, radius);
      pen.globalAlpha = 1;
      if (chosen >= 0) this.drawChosen(pen, theme, this.glide ? null : votes, panel, pixels[chosen], chosen, radius);
      else if (!this.glide) this.drawGroupNames(pen, theme, groups, panel);
    });
  }

  drawRows(pen, theme, { predicted, mistakes }, view, pixels, radius) {
    const { looks, actual, range } = this.scene;
    const [fills, rings] = view.labels === "true" ? [actual, predicted] : [predicted, actual];
    // In a crowd the rings are faint and the marks have no rim, or neither would leave groups to see.
    const isCrowded = radius < 3 * theme.size;
    pen.save();
    pen.globalAlpha *= isCrowded ? 0.55 : 1;
    pixels.forEach((pixel, at) => {
      if (!mistakes[at]) return;
      drawRing(pen, pixel, 1.75 * radius, range ? theme.ink : looks[rings[at]].colour, 0.36 * radius);
    });
    pen.restore();
    const marks = isCrowded ? looks.map((look) => ({ ...look, edge: look.colour })) : looks;
    pixels.forEach((pixel, at) => drawMark(pen, theme, pixel, radius, marks[fills[at]], false));
  }

  drawChosen(pen, theme, votes, panel, centre, at, radius) {
    const { looks, actual } = this.scene;
    const size = Math.max(radius, 4 * theme.size);
    if (votes) {
      const place = ({ spots }) => this.pixel(spots[panel], panel);
      drawLinks(pen, theme, centre, votes.voters.map(place), votes);
      const theirs = votes.voters.length > 60 ? radius : size;
      for (const row of votes.withheld) drawMark(pen, theme, place(row), theirs, looks[row.look], true);
      for (const row of votes.voters) drawMark(pen, theme, place(row), theirs, looks[row.look], false);
    }
    drawMark(pen, theme, centre, 1.2 * size, looks[actual[at]], false);
    drawRing(pen, centre, 2.4 * size, theme.ink, 2 * theme.size);
  }

  // A name stands above its group, unless a clearer group's name is in the way.
  drawGroupNames(pen, theme, groups, panel) {
    const { left, top, width } = this.plots[panel];
    const size = (groups.length > MOST_GROUP_NAMES ? 12 : 15) * theme.size;
    const line = 1.25 * size;
    const taken = [];
    pen.font = `600 ${size}px ${theme.font}`;
    Object.assign(pen, { fillStyle: theme.ink, strokeStyle: theme.paper, lineWidth: 3.5, textAlign: "center", textBaseline: "middle" });
    for (const [look, spot] of groups) {
      const { name } = this.scene.looks[look];
      const half = pen.measureText(name).width / 2 + 4;
      const [across, up] = this.pixel(spot, panel);
      const [x, y] = [Math.min(Math.max(across, left + half), left + width - half), Math.max(up - line, top + line / 2)];
      if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 2 * line)) continue;
      pen.strokeText(name, x, y);
      pen.fillText(name, x, y);
      if (taken.push({ x, y, half }) === MOST_GROUP_NAMES) break;
    }
  }
}
