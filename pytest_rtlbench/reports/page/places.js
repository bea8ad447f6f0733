// For each step of the browser's history: how long the list was, and where it was scrolled to.
const rows = byId("items").children;
const places = {};
// The step whose list is on the page, or null while one is being drawn.
let shownStep = null;

// A row is a better mark than an offset, since rows above it may have been closed.
function rememberPlace() {
  if (!shownStep) return;
  const isInView = byId("items").getBoundingClientRect().top < 0;
  const row = isInView ? [...rows].findIndex((each) => each.getBoundingClientRect().bottom > 0) : -1;
  places[shownStep] = { shown: rows.length, row, top: (rows[row] ?? document.body).getBoundingClientRect().top };
}

const returnTo = ({ row, top }) => scrollBy(0, (rows[row] ?? document.body).getBoundingClientRect().top - top);
const newStep = () => `${Math.random()}`;

history.scrollRestoration = "manual";
try {
  Object.assign(places, JSON.parse(sessionStorage.rtlbenchPlaces ?? "{}"));
  addEventListener("pagehide", () => {
    rememberPlace();
    sessionStorage.rtlbenchPlaces = JSON.stringify(places);
  });
} catch {
  // Where the browser stores nothing, a reload goes to what the address names.
}
