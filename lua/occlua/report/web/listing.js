// Searches, sorts and pages through each listing. Only the rows in view are elements, so their number is no matter.
"use strict";
const listing = (() => {
  const COMPARISONS = {
    "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
    "=": (a, b) => a === b, "!=": (a, b) => a !== b,
  };

  // A row's code is the place of its value among the column's sorted values; 0 is an empty cell.
  function readColumn({ about, values, words, codes }) {
    const worded = ["", ...values.map((value, i) => (words[i] === 0 ? String(value) : words[i]))];
    const all = ["", ...values];
    const searched = all.map((value, i) => `${worded[i]}\n${about.numeric ? "" : value}`.toLowerCase());
    return { ...about, codes, values: all, words: worded, searched };
  }

  // A test of rows, from a test of each of a column's values.
  function byValue(column, holds) {
    const passes = column.values.map(holds);
    return (row) => passes[column.codes[row]];
  }

  function readNumber(text) {
    const [, digits, unit] = /^(.*?)(%|k|ki?b|)$/.exec(text);
    return digits === "" ? NaN : unit === "%" ? Number(digits) / 100 : Number(digits) * (unit ? 1024 : 1);
  }

  // A term is a comparison such as registers>64, or else text that some cell has to hold.
  function testFor(term, columns) {
    const [, name, sign, operand] = /^(\w+)(<=|>=|!=|<|>|=)(.+)$/.exec(term) ?? [];
    const column = columns.find((each) => each.name.toLowerCase() === name);
    const holds = COMPARISONS[sign];
    if (column?.numeric && !Number.isNaN(readNumber(operand))) {
      return byValue(column, (value, code) => code > 0 && holds(Number(value), readNumber(operand)));
    }
    if (column && (sign === "=" || sign === "!=")) {
      return byValue(column, (value) => holds(String(value).toLowerCase().replaceAll(" ", ""), operand));
    }
    const tests = columns.map((each) => byValue(each, (_, code) => each.searched[code].includes(term)));
    return (row) => tests.some((test) => test(row));
  }

  // Text that a spreadsheet would run as a formula gets a leading apostrophe, as in occlua's own files.
  function csvField(value) {
    const formula = typeof value === "string" && /^'*[=+\-@\t\r]/.test(value);
    const text = (formula ? "'" : "") + value;
    return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function cellOf(column, row) {
    const code = column.codes[row], value = column.values[code], words = column.words[code];
    const kind = column.numeric ? "number" : column.tones?.[code - 1] ?? "words";
    const shortened = typeof value === "string" && value !== words;
    const content = !shortened ? words
      : dom.html("details", {}, dom.html("summary", {}, words), dom.html("div", {}, value));
    return dom.html("td", { class: kind }, content);
  }

  class Listing {
    constructor(root) {
      const data = JSON.parse(root.querySelector("script").textContent);
      this.part = (selector) => root.querySelector(selector);
      this.columns = data.columns.map(readColumn);
      this.pageRows = data.pageRows;
      this.every = Array.from({ length: data.count }, (_, row) => row);
      this.order = null;

      const example = this.columns.find((column) => column.numeric && column.shown && /^\w+$/.test(column.name));
      const middle = example && example.words[Math.ceil((example.words.length - 1) / 2)].replaceAll(",", "");
      const hint = example ? `Search, or filter as in ${example.name}>=${middle}` : "Search";
      this.part("[type=search]").placeholder = hint;
      this.part("[type=search]").addEventListener("input", () => this.select());
      this.part("[type=checkbox]").addEventListener("change", () => this.drawHead());
      this.part("label").hidden = this.columns.every((column) => column.shown);
      this.part("[name=previous]").addEventListener("click", () => this.drawRows(this.first - this.pageRows));
      this.part("[name=next]").addEventListener("click", () => this.drawRows(this.first + this.pageRows));
      this.part("[name=save]").addEventListener("click", () => this.save());
      this.part(".tools").hidden = false;
      this.select();
      this.drawHead();
    }

    get visible() {
      return this.columns.filter((column) => column.shown || this.part("[type=checkbox]").checked);
    }

    select() {
      // Blanks around a column's sign, and after a comma in its operand, don't end a term.
      const names = new Set(this.columns.map((column) => column.name.toLowerCase()));
      const joined = (whole, name, sign, operand) => (names.has(name) ? name + sign + operand.replace(/\s/g, "") : whole);
      const terms = this.part("[type=search]").value.toLowerCase()
        .replace(/(\w+)\s*(<=|>=|!=|<|>|=)\s*((?:,\s*|\S)+)/g, joined).split(/\s+/).filter(Boolean);
      const tests = terms.map((term) => testFor(term, this.columns));
      this.rows = this.every.filter((row) => tests.every((test) => test(row)));
      if (this.order) {
        const { column: { codes }, sign } = this.order;
        this.rows.sort((a, b) => !codes[a] - !codes[b] || sign * (codes[a] - codes[b]));
      }
      this.drawRows(0);
    }

    sortBy(column) {
      this.order = { column, sign: this.order?.column === column ? -this.order.sign : 1 };
      this.markOrder();
      this.select();
    }

    markOrder() {
      const heads = this.part("thead tr").cells;
      this.visible.forEach((column, i) => {
        heads[i].ariaSort = this.order?.column !== column ? null : this.order.sign > 0 ? "ascending" : "descending";
      });
    }

    drawHead() {
      this.part("thead tr").replaceChildren(...this.visible.map((column) => {
        const button = dom.html("button", { type: "button" }, column.title);
        button.addEventListener("click", () => this.sortBy(column));
        return dom.html("th", { scope: "col", class: column.numeric ? "number" : undefined }, button);
      }));
      this.markOrder();
      this.drawRows(this.first);
    }

    drawRows(first) {
      const rows = this.rows.slice(first, first + this.pageRows), visible = this.visible;
      const grouped = (count) => count.toLocaleString("en-US");
      this.first = first;
      this.part("tbody").replaceChildren(
        ...rows.map((row) => dom.html("tr", {}, ...visible.map((column) => cellOf(column, row)))));
      this.part("output").textContent = rows.length === 0 ? "No rows"
        : `${grouped(first + 1)}–${grouped(first + rows.length)} of ${grouped(this.rows.length)}`;
      this.part("[name=previous]").disabled = first === 0;
      this.part("[name=next]").disabled = first + rows.length >= this.rows.length;
    }

    // The rows that pass the search, in their order, with every column.
    csv() {
      const line = (cells) => cells.map(csvField).join(",") + "\n";
      return line(this.columns.map((column) => column.name))
        + this.rows.map((row) => line(this.columns.map((column) => column.values[column.codes[row]]))).join("");
    }

    save() {
      const address = URL.createObjectURL(new Blob([this.csv()], { type: "text/csv" }));
      dom.html("a", { href: address, download: "rows.csv" }).click();
      setTimeout(() => URL.revokeObjectURL(address), 60000);
    }
  }

  return [...document.querySelectorAll(".listing")].map((root) => new Listing(root));
})();
