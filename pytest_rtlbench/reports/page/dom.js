// Building elements. Models' text reaches the page only as text nodes.
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const titled = (title, ...content) => html("div", {}, html("h4", {}, title), html("pre", {}, ...content));
const tag = (text, tone) => text && html("span", { class: tone ? `tag verdict ${tone}` : "tag quiet" }, text);

// A folded part, whose content is made when it is first opened. `ready` waits for all that is open in it.
function folded(heading, content, open) {
  const details = html("details", {}, html("summary", {}, heading));
  const fill = async () => {
    filled(details, {}, await content());
    await Promise.all([...details.querySelectorAll("details")].map((inner) => inner.ready));
    for (const end of details.querySelectorAll(".prompt-end pre")) end.scrollTop = end.scrollHeight;
    for (const wave of details.querySelectorAll(".traces")) wave.scrollLeft = wave.dataset.failure - wave.clientWidth / 2;
  };
  details.addEventListener("toggle", () => (details.ready ??= fill()));
  details.unfold = () => {
    details.open = true;
    return (details.ready ??= fill());
  };
  if (open) details.unfold();
  return details;
}
