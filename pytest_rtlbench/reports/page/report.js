"use strict";
// Models' text reaches the page only as text nodes. An item is drawn when it is first opened.
const PAGE = 200;
const byId = (id) => document.getElementById(id);
const items = JSON.parse(byId("data").textContent);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const titled = (title, ...content) => [html("h4", {}, title), html("pre", {}, ...content)];

function folded(heading, content, open) {
  const details = html("details", {}, html("summary", {}, heading));
  const draw = () => details.children.length > 1 || filled(details, {}, content());
  details.addEventListener("toggle", draw);
  if (open) {
    draw();
    details.open = true;
  }
  return details;
}

// The longest common subsequence, as [tag, token] steps.
function diff(before, after) {
  const [a, b] = [before, after].map((tokens) => tokens.slice(0, 1000).map((token) => token.trim()));
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const steps = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) steps.push(["span", before[i++], after[j++]]);
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) steps.push(["del", before[i++], ""]);
    else steps.push(["ins", "", after[j++]]);
  }
  return steps;
}

function lineDiff(expected, predicted) {
  const steps = diff([...expected], [...predicted]);
  const side = (column) => steps.map((step) => step[column] && html(step[0], {}, step[column]));
  return titled("Diff", "expected:  ", side(1), "\npredicted: ", side(2));
}

function designDiff(reference, code) {
  const lines = (text) => text.split("\n").filter((line) => line.trim());
  const signs = { span: "  ", del: "- ", ins: "+ " };
  const steps = diff(lines(reference), lines(code));
  return titled("Diff from the reference", steps.map(([tag, a, b]) => html(tag, {}, signs[tag] + (b || a) + "\n")));
}

function waveform({ time, failedAt, signals }) {
  const roles = { _ref: "expected", _dut: "actual" };
  const digits = (value) => value.replace(/^\d+'[bh]/, "");
  const longest = Math.max(...signals.flatMap(([, values]) => values.map((value) => digits(value).length)));
  const [left, row, cell] = [170, 24, Math.min(Math.max(longest, 4), 8) * 7 + 14];
  const [width, height] = [left + cell * signals[0][1].length, row * signals.length + 20];
  const traces = signals.map(([name, values], line) => {
    const [high, low] = [line * row + 22, line * row + 38];
    const role = roles[name.slice(-4)];
    const parts = [svg("text", { x: 0, y: low - 3 }, role ? `${name.slice(0, -4)}, ${role}` : name)];
    let path = "";
    values.forEach((value, n) => {
      const [x, changed] = [left + n * cell, value !== values[n - 1]];
      if (value === "0" || value === "1") {
        path += `${/^[01]$/.test(values[n - 1]) ? "L" : "M"}${x} ${value === "1" ? high : low}h${cell}`;
        return;
      }
      path += `M${x} ${high}h${cell}M${x} ${low}h${cell}` + (changed ? `M${x} ${high}V${low}` : "");
      const shown = digits(value).length > 8 ? "…" + digits(value).slice(-7) : digits(value);
      if (changed || n === failedAt) parts.push(svg("text", { x: x + 5, y: low - 4 }, shown, svg("title", {}, value)));
    });
    return svg("g", { class: role || "input" }, svg("path", { class: "trace", d: path }), parts);
  });
  const x = left + failedAt * cell;
  const mark = [svg("rect", { class: "failure", x, y: 16, width: cell, height }), svg("text", { x: x + cell, y: 11, "text-anchor": "end" }, `time ${time}`)];
  const title = html("h4", {}, "Waveform: one column for each comparison, with values over 4 bits in hexadecimal");
  return [title, html("div", { class: "wave" }, svg("svg", { width, height }, mark, traces))];
}

const tag = (text, tone) => text && html("span", { class: tone ? `verdict ${tone}` : "quiet" }, text);

function sampleView(item, sample, number) {
  const heading = [`sample ${number}`, tag(sample.verdict, sample.verdict), ...sample.tags.map((text) => tag(text))];
  const content = () => [
    sample.message && html("pre", {}, sample.message),
    sample.wave && waveform(sample.wave),
    titled("Reply", sample.reply ?? sample.code),
    item.label !== null ? lineDiff(item.label, sample.code) : item.reference && designDiff(item.reference, sample.code),
  ];
  return folded(heading, content, sample === (item.samples.find((each) => each.wave) ?? item.samples[0]));
}

function itemView(item) {
  const counts = new Map();
  for (const { verdict } of item.samples) counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
  const verdicts = [...counts].map(([name, count]) => tag(item.samples.length > 1 ? `${name} ${count}` : name, name));
  return folded([item.id, tag(item.suite), ...verdicts, tag(item.moved, item.moved)], () => [
    item.prompt && titled("The prompt's end", item.prompt),
    item.samples.map((sample, number) => sampleView(item, sample, number)),
  ]);
}

const searchable = (item) =>
  (item.text ??= [item.id, item.suite, item.moved, item.label]
    .concat(item.samples.flatMap((sample) => [sample.verdict, sample.message, sample.code, ...sample.tags.filter(Boolean)]))
    .join(" ")
    .toLowerCase());

let matching = items;
function showMore() {
  const shown = byId("items").children.length;
  byId("items").append(...matching.slice(shown, shown + PAGE).map(itemView));
  byId("more").hidden = matching.length <= shown + PAGE;
  byId("count").textContent = `${matching.length} of ${items.length}`;
}
byId("more").addEventListener("click", showMore);
byId("search").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (item, word) => (word === "lost" || word === "gained" ? item.moved === word : searchable(item).includes(word));
  matching = items.filter((item) => words.every((word) => fits(item, word)));
  byId("items").replaceChildren();
  showMore();
});
showMore();
