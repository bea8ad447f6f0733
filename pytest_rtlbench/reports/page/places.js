// For each step of the browser's history: how long the list was, what was open, and where it was scrolled to.
const rows = byId("items").children;
const places = {};
// The step whose list is on the page, or null while one is being drawn.
let shownStep = null;

// A row is a better mark than an offset, since rows above it may have been closed.
function rememberPlace() {
  if (!shownStep) return;
  const isInView = byId("items").getBoundingClientRect().top < 0;
  const row = isInView ? [...rows].findIndex((each) => each.getBoundingClientRect().bottom > 0) : -1;
  const top = (rows[row] ?? document.body).getBoundingClientRect().top;
  places[shownStep] = { shown: rows.length, row, top, open: [...rows].flatMap(openSamples) };
}

const samplesOf = (row) => [...row.querySelectorAll("[data-sample]")];
const openSamples = (row, index) => (row.open ? [[index, samplesOf(row).map((sample) => sample.open)]] : []);

// The address names one sample only, while any number can be open.
async function reopen({ open = [] }) {
  for (const [index, samples] of open.filter(([index]) => rows[index])) {
    await rows[index].unfold();
    await Promise.all(samplesOf(rows[index]).map((sample, n) => (samples[n] ? sample.unfold() : (sample.open = false))));
  }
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
