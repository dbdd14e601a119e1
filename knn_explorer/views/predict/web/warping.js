// A series over its neighbours, with the steps that DTW matches. The server sends the neighbours,
// the matches and the answer under every window, so the dial asks it nothing until it is let go.

const SVG = "http://www.w3.org/2000/svg";
// The neighbours lie this far below the query, in heights of a curve.
const DROP = 1.05;

class Warping {
  constructor(root) {
    Object.assign(this, { root, outbox: new Outbox(root), dial: root.querySelector("input"), rank: 0 });
    this.find = (name) => root.querySelector(`.${name}`);
    this.dial.oninput = () => {
      this.isHeld = true;
      this.draw();
    };
    this.dial.onchange = () => {
      this.isHeld = false;
      this.outbox.send({ window: this.step.window });
    };
    document.addEventListener("keydown", (event) => this.onKey(event), { signal: this.outbox.listening.signal });
  }

  get step() {
    return this.data.steps[this.dial.valueAsNumber];
  }

  // On the stage the arrows turn the dial without its having the focus.
  onKey(event) {
    const change = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!change || !this.data.present || event.composedPath()[0].matches?.("input, textarea")) return;
    this.dial.valueAsNumber += change;
    this.draw();
    this.dial.onchange();
  }

  receive(data) {
    const held = this.data && (this.isHeld || !this.outbox.isEmpty) ? this.step.window : null;
    const at = data.steps.findIndex(({ window }) => window === held);
    this.data = data;
    this.root.classList.toggle("present", data.present);
    this.dial.max = data.steps.length - 1;
    this.dial.value = at < 0 ? data.at : at;
    this.draw();
  }

  line(path, { curve, colour }, bottom) {
    path.setAttribute("d", `M${curve.map((level, at) => `${at},${bottom - level}`).join("L")}`);
    path.style.stroke = colour;
    return path;
  }

  draw() {
    const { query, rows, levels } = this.data;
    const { label, answer, neighbours } = this.step;
    const chosen = neighbours[Math.min(this.rank, neighbours.length - 1)];
    const other = rows[chosen.row];
    const bottom = levels * (1 + DROP);
    const width = Math.max(query.curve.length, ...neighbours.map(({ row }) => rows[row].curve.length), 2) - 1;
    const newPath = () => document.createElementNS(SVG, "path");

    this.find("window").textContent = this.dial.ariaValueText = label;
    this.find("answer").textContent = `→ ${answer}`;
    this.find("below").textContent = `${other.name}: ${other.target}`;
    this.find("picture svg").setAttribute("viewBox", `0 ${-0.1 * levels} ${width} ${bottom + 0.25 * levels}`);
    this.line(this.find("query"), query, levels);
    this.line(this.find("chosen"), other, bottom);
    const others = neighbours.filter((each) => each !== chosen);
    this.find("others").replaceChildren(...others.map(({ row }) => this.line(newPath(), rows[row], bottom)));
    const matches = chosen.matches.map(([i, j]) => `M${i},${levels - query.curve[i]}L${j},${bottom - other.curve[j]}`);
    this.find("matches").setAttribute("d", matches.join(""));

    const buttons = this.find("neighbours");
    while (buttons.children.length > neighbours.length) buttons.lastChild.remove();
    neighbours.forEach((each, rank) => {
      const button = buttons.children[rank] ?? buttons.appendChild(document.createElement("button"));
      const [small, title, detail] = [document.createElementNS(SVG, "svg"), ...["b", "small"].map((tag) => document.createElement(tag))];
      small.setAttribute("viewBox", `0 0 ${width} ${levels}`);
      small.setAttribute("preserveAspectRatio", "none");
      small.append(this.line(newPath(), rows[each.row], levels));
      title.textContent = rows[each.row].target;
      detail.textContent = `${rows[each.row].name}, at ${each.distance}`;
      button.replaceChildren(small, title, detail);
      Object.assign(button, { role: "radio", ariaChecked: each === chosen });
      button.onclick = () => {
        this.rank = rank;
        this.draw();
      };
    });
  }
}

export default mounting(Warping, ".warping");
