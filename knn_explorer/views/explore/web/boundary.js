// The boundary on two axes: the frame of one step, the points, and the probe.

class BoundaryPicture {
  constructor(canvas) {
    this.canvas = canvas;
  }

  // Where the scene has an aspect the plot keeps it, so that a round ball is drawn round.
  fit(scene, theme, mostWidth, mostHeight) {
    const longestTick = Math.max(...scene.y.ticks.map(([, text]) => text.length), 1);
    const left = (26 + 6.6 * longestTick) * theme.size;
    const bottom = 36 * theme.size;
    const [across, up] = [mostWidth - left - 4, mostHeight - bottom - 2];
    const aspect = scene.aspect ?? Math.min(Math.max(across / up, 0.8), 2.4);
    const width = Math.min(across, up * aspect);
    this.plot = { left, top: 2, width, height: width / aspect };
    this.size = [left + width + 4, this.plot.height + bottom + 2];
    this.scene = scene;
    Object.assign(this.canvas.style, { width: `${this.size[0]}px`, height: `${this.size[1]}px` });
  }

  pixel([across, up]) {
    const { x, y } = this.scene;
    const { left, top, width, height } = this.plot;
    return [
      left + (width * (across - x.low)) / (x.high - x.low),
      top + (height * (y.high - up)) / (y.high - y.low),
    ];
  }

  // Null outside the plot. Rounded to a fraction of a pixel, to keep the link short.
  spot([px, py]) {
    const { x, y } = this.scene;
    const { left, top, width, height } = this.plot;
    const shares = [(px - left) / width, 1 - (py - top) / height];
    if (shares.some((share) => share < 0 || share > 1)) return null;
    return [x, y].map(({ low, high }, at) => {
      const digits = Math.ceil(3.5 - Math.log10(high - low));
      const value = low + shares[at] * (high - low);
      return digits > 100 ? value : Number(value.toFixed(Math.max(digits, 0)));
    });
  }

  // Where an arrow key takes the probe.
  spotFrom(spot, [dx, dy]) {
    return this.spot(this.pixelOrCentre(spot).map((along, at) => along + 12 * [dx, -dy][at]));
  }

  pixelOrCentre(spot) {
    const { left, top, width, height } = this.plot;
    return spot ? this.pixel(spot) : [left + width / 2, top + height / 2];
  }

  pointNear([px, py], view) {
    let [nearest, reach] = [null, 14];
    this.scene.points.spots.forEach((spot, at) => {
      const [x, y] = this.pixel(spot);
      const distance = Math.hypot(x - px, y - py);
      if (distance < reach && this.isShown(at, view)) [nearest, reach] = [at, distance];
    });
    return nearest;
  }

  isShown(at, view) {
    return view.points === "all" || view.points === (this.scene.points.isTest[at] ? "test" : "training");
  }

  draw(theme, frame, view, votes, spot) {
    const pen = penFor(this.canvas, theme, ...this.size);
    const { left, top, width, height } = this.plot;
    this.drawAxes(pen, theme);
    pen.beginPath();
    pen.rect(left, top, width, height);
    stroke(pen, theme.line, 1);
    pen.clip();
    pen.imageSmoothingQuality = "high";
    // On a dark page, a class's points stand out only from a fainter field.
    pen.globalAlpha = theme.isDark && !this.scene.range ? 0.7 : 1;
    pen.drawImage(frame.image, left, top, width, height);
    pen.globalAlpha = 1;
    if (frame.cells) pen.drawImage(frame.cells, left, top, width, height);
    const radius = theme.size * Math.min(4.6, Math.max(2, 105 / Math.sqrt(this.scene.points.rows.length)));
    pen.globalAlpha = spot && !view.present ? 0.75 : 1;
    this.drawPoints(pen, theme, frame, view, radius);
    pen.globalAlpha = 1;
    if (votes) this.drawVotes(pen, theme, votes, Math.max(radius, 3 * theme.size));
    if (spot) drawMark(pen, theme, this.pixel(spot), 5 * theme.size, { colour: theme.ink, shape: "x" }, false);
  }

  drawAxes(pen, theme) {
    const { x, y } = this.scene;
    const { left, top, width, height } = this.plot;
    let freeFrom = -Infinity;
    for (const [value, text] of x.ticks) {
      const [centre] = this.pixel([value, 0]);
      const half = pen.measureText(text).width / 2;
      if (centre - half < freeFrom || centre + half > this.size[0]) continue;
      write(pen, text, centre, top + height + 5, "center", "top");
      freeFrom = centre + half + 6;
    }
    for (const [value, text] of y.ticks) write(pen, text, left - 5, this.pixel([0, value])[1], "right");
    pen.font = `600 ${13.5 * theme.size}px ${theme.font}`;
    write(pen, x.label, left + width / 2, this.size[1], "center", "bottom");
    pen.save();
    pen.rotate(-Math.PI / 2);
    write(pen, y.label, -top - height / 2, 1, "center", "top");
    pen.restore();
  }

  drawPoints(pen, theme, frame, view, radius) {
    const { points, looks } = this.scene;
    points.spots.forEach((spot, at) => {
      if (!this.isShown(at, view)) return;
      const pixel = this.pixel(spot);
      const look = view.labels === "true" ? points.looks[at] : frame.predicted[at];
      const size = points.isChanged[at] ? Math.max(1.4 * radius, 5) : radius;
      drawMark(pen, theme, pixel, size, looks[look], points.isTest[at]);
      if (frame.mistakes[at]) drawRing(pen, pixel, 1.9 * size, theme.ink, 0.28 * radius);
    });
  }

  drawVotes(pen, theme, votes, radius) {
    const neighbours = votes.voters.map(({ spots }) => this.pixel(spots[0]));
    drawLinks(pen, theme, this.pixel(votes.spot), neighbours, votes);
    trace(pen, votes.ball.map(([x, y]) => this.pixelOfShare(x, y)));
    pen.closePath();
    stroke(pen, theme.paper, 4 * theme.size);
    stroke(pen, theme.ink, 1.8 * theme.size);
    votes.voters.forEach(({ look }, at) => drawMark(pen, theme, neighbours[at], radius, this.scene.looks[look], false));
  }

  // A ball's corners come as ten-thousandths of the plot, from its bottom left.
  pixelOfShare(x, y) {
    const { left, top, width, height } = this.plot;
    return [left + (width * x) / 1e4, top + height * (1 - y / 1e4)];
  }
}
