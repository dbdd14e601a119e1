// The row form. The browser owns what is typed: no answer from the server changes or moves it, and
// Add row sends every cell as it is shown at the press.

const LONG_GROUP = 24;

function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// One cell's box. `onInput` hears each key, and `onChange` the end of the edit.
class Field {
  constructor({ name, isText, words = [name] }, onInput, onChange) {
    this.input = make(isText ? "textarea" : "input", { placeholder: "Missing", autocomplete: "off", spellcheck: false, ariaLabel: name });
    this.caption = make("span", { title: name }, ...words.flatMap((word) => [word, make("wbr")]));
    this.list = make("select", { tabIndex: -1, ariaLabel: `Values of ${name}` });
    this.root = make("div", { className: `field ${isText ? "text" : ""}` }, make("label", {}, this.caption, this.input));
    this.input.oninput = onInput;
    this.input.onchange = onChange;
    this.list.onfocus = this.list.onpointerdown = () => (this.list.value = this.input.value);
    this.list.onchange = () => {
      this.input.value = this.list.value;
      this.input.focus();
      onInput();
      onChange();
    };
    this.input.onkeydown = (event) => {
      if (isText && event.key === "Enter" && (event.ctrlKey || event.metaKey)) onChange();
      if (event.key !== "ArrowDown" || !this.list.isConnected) return;
      this.list.focus();
      this.list.showPicker?.();
    };
  }

  offer(choices) {
    const offered = JSON.stringify(choices);
    if (offered === this.offered) return;
    this.offered = offered;
    this.list.replaceChildren(...(choices ?? []).map((value) => make("option", { value }, value || "(missing)")));
    if (choices) this.root.append(this.list);
    else this.list.remove();
  }

  show(text) {
    if (this.input.value !== text) this.input.value = text;
  }
}

class Form {
  constructor(root) {
    this.find = (name) => root.querySelector(`.${name}`);
    this.root = root;
    this.outbox = new Outbox(root);
    this.typed = new Map();
    const row = this.find("row");
    row.onchange = () => {
      if (Number.isInteger(row.valueAsNumber)) this.startOver([], { row: row.valueAsNumber });
    };
    row.oninput = () => (this.isNumbering = true);
    row.onblur = () => (this.isNumbering = false);
    this.find("random").onclick = () => {
      const { first, last } = this.data;
      this.startOver([], { row: first + Math.floor(Math.random() * (last - first + 1)) });
    };
    this.find("reset").onclick = () => this.startOver([]);
    this.find("clear").onclick = () => this.startOver(this.cells.map(({ name }) => [name, ""]));
    // A double-click counts once.
    this.find("add").onclick = (event) => (event.detail < 2 || this.isEdited) && this.add();
    root.oninput = () => (this.isEdited = true);
  }

  receive(data, isRestart) {
    if (data.draft !== this.data?.draft && !isRestart) this.typed = new Map(data.typed);
    this.data = data;
    this.root.classList.toggle("wide", data.isWide);
    this.cells = data.groups.flatMap((group) => group.cells);
    const layout = JSON.stringify(data.groups.map((g) => [g.title, g.across, g.cells.map((c) => [c.name, c.isText])]));
    if (layout !== this.layout) this.layOut();
    this.layout = layout;
    this.layOutTarget();
    const row = Object.assign(this.find("row"), { min: data.first, max: data.last });
    if (this.outbox.isEmpty && !this.isNumbering) row.value = data.row;
    if (isRestart && this.typed.size) this.tell();
    this.draw();
  }

  layOut() {
    this.fields = new Map();
    const groups = this.data.groups.map(({ title, across, cells }, at) => {
      const grid = make("div", { className: `fields ${cells.length > LONG_GROUP ? "long" : ""}` });
      grid.style.setProperty("--across", across);
      grid.style.setProperty("--longest", Math.max(...cells.flatMap(({ words }) => words.map((word) => word.length))));
      for (const cell of cells) {
        const field = new Field(cell, () => this.keep(cell.name), () => this.tell());
        this.fields.set(cell.name, field);
        grid.append(field.root);
      }
      const open = this.data.isWide && at === 0 && this.typed.size > 0;
      return title ? make("details", { open }, make("summary", {}, title), grid) : grid;
    });
    this.find("groups").replaceChildren(...groups);
  }

  layOutTarget() {
    const { target } = this.data;
    this.find("adding").hidden = !target;
    if (target && target.key !== this.targetKey) {
      this.target = new Field(target, () => {}, () => {});
      this.target.input.placeholder = target.choices ? "A class" : "A number";
      this.target.input.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && this.add());
      this.target.show(target.choices?.[0] ?? "");
      this.find("target").replaceChildren(this.target.root);
    }
    this.targetKey = target?.key;
    if (target) this.target.offer(target.choices);
  }

  keep(name) {
    this.typed.set(name, this.fields.get(name).input.value);
  }

  startOver(typed, more = {}) {
    this.typed = new Map(typed);
    this.isNumbering = false;
    this.tell({ isNew: true, ...more });
  }

  // A cell that is shown rounded, and was left alone, keeps all its digits.
  add() {
    const cells = this.cells.map(({ name, own, shown }) => {
      const text = this.typed.get(name) ?? shown;
      return [name, text === shown ? own : text];
    });
    this.isEdited = false;
    this.tell({ cells, target: this.target.input.value });
  }

  tell(more = {}) {
    this.outbox.send({ draft: this.data.draft, typed: [...this.typed], ...more });
    this.draw();
  }

  draw() {
    let isTyped = false;
    for (const { name, shown, choices } of this.cells) {
      const [field, text] = [this.fields.get(name), this.typed.get(name) ?? shown];
      field.show(text);
      field.offer(choices);
      field.root.classList.toggle("typed", text !== shown);
      isTyped ||= text !== shown;
    }
    this.find("reset").hidden = !isTyped;
    this.find("random").hidden = isTyped;
    this.find("add").ariaBusy = this.outbox.events.some(({ event }) => event.cells);
  }
}

export default mounting(Form, ".form");
