// The longest common subsequence, as [side, right token, wrong token] steps. White space is ignored.
function diff(right, wrong) {
  const [a, b] = [right, wrong].map((tokens) => tokens.slice(0, 1000).map((token) => token.replace(/\s+/g, "")));
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const steps = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) steps.push(["same", right[i++], wrong[j++]]);
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) steps.push(["right", right[i++], ""]);
    else steps.push(["wrong", "", wrong[j++]]);
  }
  return steps;
}

function lineDiff(expected, predicted, passed) {
  const steps = diff(...[expected, predicted].map((line) => line.match(/\w+|\s+|./g) ?? []));
  const marked = (step, text) => (passed || !text.trim() ? text : html("span", { class: step[0] }, text));
  const side = (column) => steps.map((step) => marked(step, step[column]));
  return titled("The line", "expected:  ", side(1), "\npredicted: ", side(2));
}

function designDiff(reference, code) {
  const lines = (text) => text.split("\n").filter((line) => line.trim());
  const signs = { same: "       ", right: "ref    ", wrong: "sample " };
  const steps = diff(lines(reference), lines(code));
  const shown = steps.map(([side, a, b]) => html("span", { class: side }, signs[side] + (b || a) + "\n"));
  return titled("Diff from the reference", shown);
}
