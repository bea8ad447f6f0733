// The list of items. The address holds all of its state, so links, reload and Back work.
const PAGE = 200;
const items = JSON.parse(byId("data").textContent);
const currentState = () => new URLSearchParams(location.hash.slice(1));
const keyOf = (item) => `${item.suite}/${item.task}`;
let matching = [];
let drawing = 0;

function changeState(changed, { replace = false } = {}) {
  const state = currentState();
  for (const [name, value] of Object.entries({ all: "", ...changed })) value ? state.set(name, value) : state.delete(name);
  history[replace ? "replaceState" : "pushState"](null, "", `#${state}`);
}

function showMore(atLeast = 0) {
  const [state, shown] = [currentState(), byId("items").children.length];
  for (const { item, numbers } of matching.slice(shown, Math.max(shown + PAGE, atLeast))) {
    const view = itemView(item, numbers, keyOf(item) === state.get("open") || state.has("task"));
    view.firstChild.addEventListener("click", () => changeState({ open: view.open ? "" : keyOf(item) }));
    byId("items").append(view);
  }
  byId("more").hidden = matching.length <= byId("items").children.length;
}

async function draw({ scroll = false } = {}) {
  const [state, turn] = [currentState(), ++drawing];
  const focused = document.activeElement.name;
  byId("filters").replaceChildren(...menus(items, state).flat().filter(Boolean));
  byId("filters").querySelector(`[name="${focused}"]`)?.focus();
  byId("search").value = state.get("search") ?? "";
  const found = await selected(items, state);
  if (turn !== drawing) return;
  matching = found;
  const samples = found.reduce((sum, { numbers }) => sum + numbers.length, 0);
  byId("count").textContent = `${found.length} of ${items.length}`;
  byId("sample-count").textContent = `${samples} sample${samples === 1 ? "" : "s"}`;
  const open = found.findIndex(({ item }) => keyOf(item) === state.get("open"));
  byId("items").replaceChildren();
  showMore(open + 1);
  if (scroll && location.hash) (byId("items").children[open] ?? byId("list")).scrollIntoView();
}

byId("more").addEventListener("click", () => showMore());
byId("filters").addEventListener("change", ({ target }) => {
  changeState({ [target.name]: target.value, open: "" });
  draw();
});
byId("search").addEventListener("input", ({ target }) => {
  // A whole search is one step back, and not one for each letter.
  changeState({ search: target.value, open: "" }, { replace: currentState().has("search") });
  draw();
});
addEventListener("hashchange", () => draw({ scroll: true }));
draw({ scroll: true });
