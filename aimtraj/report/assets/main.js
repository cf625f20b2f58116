// Links the controls, the tables, the charts and the 3D view. Names reach the page only as text.

const ARRAYS = { "<f4": Float32Array, "<f8": Float64Array, "<i4": Int32Array, u1: Uint8Array };
const $ = (id) => document.getElementById(id);
const unpack = (_, value) =>
  value?.base64 === undefined ? value : new ARRAYS[value.dtype](Uint8Array.from(atob(value.base64), (c) => c.charCodeAt(0)).buffer);
const { contacts, charts, scene } = JSON.parse($("data").textContent, unpack);

const fill = (select, names) => select.replaceChildren(...names.map((name, k) => new Option(name, k)));
const frameXs = scene?.frames.map((frame) => frame.x);
const viewer = scene && new Viewer($("view"), scene, (atom) => mark(atom === null ? [] : [atom]));
const [deltaChart, distanceChart, otherChart] = charts ? ["delta", "distance", "other"].map((id) => new Chart($(id), charts, seek)) : [];
let others = charts?.series ?? [], timer = null;

function moveCursors(x) {
  for (const chart of [deltaChart, distanceChart, otherChart]) chart?.moveCursor(x);
}

function seek(x) {
  if (scene) showFrame(nearest(frameXs, x));
  else moveCursors(Math.min(Math.max(x, charts?.range[0]), charts?.range[1]));
}

function showFrame(frame) {
  $("slider").value = frame;
  $("caption").textContent = scene.frames[frame].caption;
  viewer.update({ frame });
  moveCursors(frameXs[frame]);
  describe();
}

function showContact(contact) {
  $("contact").value = contact;
  for (const panel of document.querySelectorAll("[data-contact]")) panel.hidden = +panel.dataset.contact !== contact;
  for (const row of document.querySelectorAll(".contacts [data-key]")) row.classList.toggle("chosen", +row.dataset.key === contact);
  viewer?.update({ contact });
  if (!charts) return;
  const { delta, distance, shading } = charts.contacts[contact];
  deltaChart.show({ ...delta, shading, name: "δ", color: BLUE, levels: charts.thresholds });
  distanceChart.show({ ...distance, shading, name: "Centre-of-mass distance (Å)", color: ORANGE });
}

function showSeries(k) {
  fill($("series"), others.map((series) => series.name));
  $("series").value = k;
  $("other-chart").hidden = !others.length;
  $("charts").hidden = !others.length && !contacts.length;
  if (others.length) otherChart.show({ ...others[k], color: PINK });
}

function showProperty() {
  const property = scene.properties[$("color").value] ?? null;
  $("scale").hidden = !property;
  if (property) {
    const [low, bar, high] = $("scale").children;
    [low.textContent, high.textContent] = property.range.map((value) => value.toPrecision(3));
    bar.style.background = `linear-gradient(to right, ${property.colors})`;
  }
  viewer.update({ property });
}

/** Ring some atoms, and chart the first one's property over the frames that the view has. */
function mark(atoms) {
  viewer.update({ marked: atoms });
  describe();
  const property = viewer.state.property ?? scene.properties[0];
  if (!charts || !property || atoms.length !== 1) return;
  const mean = frameXs.map((_, frame) => viewer.value(property, atoms[0], frame));
  others = [...charts.series, { name: `${scene.names[atoms[0]]}: ${property.name}`, x: frameXs, mean }];
  showSeries(others.length - 1);
}

function describe() {
  const lines = viewer.state.marked.flatMap((atom) => [
    `${scene.names[atom]} (atom ${scene.indices[atom]})`,
    ...scene.properties
      .filter((property) => viewer.state.marked.length === 1 && Number.isFinite(viewer.value(property, atom)))
      .map((property) => `${property.name}: ${viewer.value(property, atom).toFixed(4)}`),
  ]);
  $("picked").textContent = lines.join("\n") || (scene.omitted ? `${scene.omitted} distant atoms are not drawn` : "");
}

function togglePlay() {
  timer = timer ? clearInterval(timer) : setInterval(() => showFrame((viewer.state.frame + 1) % frameXs.length), 80);
  $("play").textContent = timer ? "Pause" : "Play";
}

function sortBy(heading) {
  const sign = heading.ariaSort === "descending" ? 1 : -1, body = heading.closest("table").tBodies[0];
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = (row) => row.cells[heading.cellIndex].textContent, number = (row) => Number(text(row).replace("%", ""));
  const words = new Intl.Collator("en", { numeric: true });
  body.replaceChildren(...[...body.rows].sort((a, b) => sign * (number(a) - number(b) || words.compare(text(a), text(b)))));
}

function activate({ target }) {
  const row = target.closest("[data-key]");
  if (target.matches("th")) sortBy(target);
  if (!row) return;
  const { key } = row.dataset, kind = row.closest("table").className;
  if (kind === "contacts") showContact(+key);
  if (kind === "events") seek(+key);
  if (kind === "atoms" && scene) mark(key.split(" ").map((index) => scene.indices.indexOf(+index)).filter((atom) => atom >= 0));
  $("stage").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

document.addEventListener("click", activate);
document.addEventListener("keydown", (event) => event.key === "Enter" && activate(event));
if (charts) {
  $("contact-charts").hidden = !contacts.length;
  $("series").onchange = () => showSeries(+$("series").value);
  $("contact").onchange = () => showContact(+$("contact").value);
  fill($("contact"), contacts);
  showSeries(0);
}
if (scene) {
  const siteOnly = $("site-only").control;
  $("scene").hidden = false;
  $("player").hidden = frameXs.length < 2;
  $("site-only").hidden = !scene.site;
  $("slider").max = frameXs.length - 1;
  $("labels").value = scene.names.length <= 40 ? "value" : "";
  siteOnly.checked = Boolean(scene.site) && scene.crowded;
  fill($("color"), [...scene.properties.map((property) => property.name), "Element"]);
  $("color").onchange = showProperty;
  $("labels").onchange = () => viewer.update({ labels: $("labels").value });
  siteOnly.onchange = () => viewer.update({ siteOnly: siteOnly.checked });
  $("slider").oninput = () => showFrame(+$("slider").value);
  $("play").onclick = togglePlay;
  viewer.update({ siteOnly: siteOnly.checked, labels: $("labels").value });
  showProperty();
  showFrame(0);
}
if (contacts.length) showContact(0);
